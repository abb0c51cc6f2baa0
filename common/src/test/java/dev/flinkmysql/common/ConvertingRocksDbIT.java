package dev.flinkmysql.common;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.testkit.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An embedded run moves a checkpoint of the heap to RocksDB, although no savepoint was taken. */
class ConvertingRocksDbIT {
  private static final int KEYS = 100;
  private static final String ROCKSDB = "-Dstate.backend.type=RocksDB";
  private static final String INCREMENTAL = "-Dexecution.checkpointing.incremental=true";

  @TempDir private Path folder;

  @Test
  void valuesAndTimersSurviveTheMoveAnotherParallelismAndAKill() throws IOException {
    try (ChildProcess heap = job(2).start()) {
      heap.await("all keys", () -> lines(heap, "stored").size() == KEYS);
      awaitCheckpoints(heap);
    }
    try (ChildProcess converting = job(3).args(ROCKSDB, INCREMENTAL).start()) {
      awaitCheckpoints(converting);
    }
    // This start deletes the checkpoints of the heap.
    try (ChildProcess last = job(1).args(ROCKSDB, INCREMENTAL).jvmFlags("-Dfire=true").start()) {
      last.await("all timers", () -> lines(last, "fired").size() == KEYS);

      assertThat(lines(last, "stored")).isEmpty();
      assertThat(lines(last, "fired"))
          .containsExactlyInAnyOrderElementsOf(
              LongStream.range(0, KEYS).mapToObj(key -> "fired " + key + " " + key * key).toList());
    }
  }

  /** The second checkpoint from here began after all that the job has done so far. */
  private void awaitCheckpoints(ChildProcess run) {
    long[] before = new long[1];
    run.await("a checkpoint", () -> (before[0] = newestCheckpoint()) > 0);
    run.await("two more checkpoints", () -> newestCheckpoint() >= before[0] + 2);
  }

  private long newestCheckpoint() throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files
          .filter(file -> file.endsWith("_metadata"))
          .mapToLong(file -> Long.parseLong(file.toString().replaceAll(".*chk-(\\d+).*", "$1")))
          .max()
          .orElse(0);
    }
  }

  private static List<String> lines(ChildProcess run, String start) {
    return run.stdout().lines().filter(line -> line.startsWith(start)).toList();
  }

  private ChildProcess.Builder job(int parallelism) {
    return ChildProcess.java(Squares.class)
        .args("-Dparallelism.default=" + parallelism, "-Dexecution.checkpointing.interval=300ms")
        .directory(folder);
  }

  /** Keeps a square and a timer for each key. The timers fire if the property "fire" is set. */
  public static final class Squares extends KeyedProcessFunction<Long, Long, Void> {
    private static final long serialVersionUID = 1L;

    public static void main(String[] args) throws Exception {
      Command command = new Command("squares", "", List.of(LaunchOptions.STATE_DIR));
      new Job(command, options -> List.of(), (env, options) -> define(env)).run(args);
    }

    private static void define(StreamExecutionEnvironment env) {
      FlinkDefaults.apply(env, FlinkDefaults.recovery());
      WatermarkStrategy<Long> clock =
          WatermarkStrategy.<Long>forMonotonousTimestamps()
              .withTimestampAssigner((number, old) -> Boolean.getBoolean("fire") ? 2_000 : 0);
      env.fromSource(new NumberSequenceSource(0, Long.MAX_VALUE - 1), clock, "numbers")
          .setParallelism(1)
          .uid("numbers")
          .filter(Squares::isKey)
          .setParallelism(1)
          .keyBy(number -> number, Types.LONG)
          .process(new Squares())
          .uid("squares");
    }

    /** The other numbers only keep the job running, so they may come slowly. */
    private static boolean isKey(long number) {
      LockSupport.parkNanos(1_000_000);
      return number < KEYS;
    }

    @Override
    public void processElement(Long key, Context context, Collector<Void> out) throws IOException {
      square().update(key * key);
      context.timerService().registerEventTimeTimer(1_000);
      System.out.println("stored " + key);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Void> out) throws IOException {
      System.out.println("fired " + context.getCurrentKey() + " " + square().value());
    }

    private ValueState<Long> square() {
      ValueStateDescriptor<Long> square = new ValueStateDescriptor<>("square", Types.LONG);
      square.enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofDays(1)).build());
      return getRuntimeContext().getState(square);
    }
  }
}
