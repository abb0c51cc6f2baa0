package dev.flinkmysql.common;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Tags;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.core.security.FlinkSecurityManager;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.FatalExitExceptionHandler;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a process that is set up as by bin/run says and leaves behind when things go wrong. */
class RunProcessIT {
  private static final String PASSWORD = "hunter2-secret";

  @TempDir private Path folder;

  @ParameterizedTest
  @CsvSource({
    "class in main, Java cannot find the class com.acme.Gone, EXTRA_JARS",
    "class in a task, Java cannot find the class com.acme.Gone, EXTRA_JARS",
    "method in main, com.acme.Old.gone(), another version",
    "stack in main, StackOverflowError, -Xss",
    "heap in main, run out of memory, -Xmx",
    "unlogged in main, Flink has ended the process, -Xmx",
    "fatal in main, Flink has ended the process, The log"
  })
  void anErrorEndsTheProcessWithItsCure(String fault, String cause, String cure)
      throws IOException {
    assertEnds(job(fault), cause, cure);
  }

  @ParameterizedTest
  @Tag(Tags.FAULTS)
  @CsvSource({
    "heap in a task, -Xmx96m, run out of memory, -Dstate.backend.type=rocksdb",
    "thrashing in main, -Xmx96m, run out of memory, -Xmx",
    "direct in a task, -XX:MaxDirectMemorySize=128m, Direct buffer memory, MaxDirectMemorySize",
    "nothing, -XX:MaxDirectMemorySize=16m, run out of memory, MaxDirectMemorySize",
    "nothing, -XX:MaxMetaspaceSize=16m, run out of memory, MaxMetaspaceSize",
    "nothing, -XX:MaxMetaspaceSize=32m, run out of memory, MaxMetaspaceSize"
  })
  void aLackOfAnyMemoryEndsTheProcessWithItsCure(
      String fault, String limit, String cause, String cure) throws IOException {
    assertEnds(job(fault).jvmFlags(limit), cause, cure);
  }

  @Test
  void aJobThatWasShortOfMemoryOnceStillStopsWithASavepoint() throws IOException {
    try (ChildProcess run = job("tight").start()) {
      run.awaitLine("Still healthy");

      assertThat(run.interrupt()).as("%s", run).isEqualTo(143);
      assertThat(run.output()).contains("Stopped with a savepoint").doesNotContain("memory");
    }
    assertThat(temp()).isEmptyDirectory();
  }

  @Test
  void aSourceThatCannotStartShowsWhyTheJobRestarts() throws IOException {
    try (ChildProcess run = job("enumerator").args("--mysql.password", PASSWORD).start()) {
      assertThat(run.awaitLine("No splits today")).contains("A task failed");
      assertThat(run.output()).doesNotContain("\tat ", PASSWORD);
    }
  }

  @Test
  void aStartDeletesWhatAKilledProcessLeftAndSparesARunningOne() throws IOException {
    try (ChildProcess running = job("enumerator").start()) {
      running.awaitLine("No splits today");
      String[] files = temp().toFile().listFiles()[0].list();

      job("nothing").args("--help").run().awaitSuccess();
      assertThat(temp().toFile().listFiles())
          .singleElement()
          .satisfies(kept -> assertThat(kept.list()).contains(files));

      running.kill();
    }
    // What a process leaves that is stopped before its main method begins.
    Path early = Files.createDirectory(temp().resolve("flink-mysql-run.early"));
    Files.setLastModifiedTime(early, FileTime.fromMillis(0));
    job("nothing").args("--help").run().awaitSuccess();
    assertThat(temp()).isEmptyDirectory();
  }

  @Test
  void aStartSparesAFolderThatHasNoFreeLock() throws IOException {
    // This is a user's own folder, or that of a running job whose lock file a cleaner has removed.
    Path other = Files.createDirectories(temp().resolve("flink-mysql-run.backup"));
    Path notes = Files.createFile(other.resolve("notes"));
    Path log = Files.createFile(temp().resolve("flink-mysql-run.log"));
    Files.setLastModifiedTime(other, FileTime.fromMillis(0));
    Files.setLastModifiedTime(log, FileTime.fromMillis(0));

    job("nothing").args("--help").run().awaitSuccess();

    assertThat(temp().toFile().listFiles()).containsOnly(other.toFile(), log.toFile());
    assertThat(other.toFile().listFiles()).containsOnly(notes.toFile());
  }

  private void assertEnds(ChildProcess.Builder job, String cause, String cure) {
    ChildProcess run = job.run();

    assertThat(run.awaitExit()).as("%s", run).isEqualTo(1);
    assertThat(run.stderr()).containsOnlyOnce(cause).contains(cure).doesNotContain("\tat ");
    assertThat(temp()).isEmptyDirectory();
  }

  private Path temp() {
    return folder.resolve("tmp");
  }

  private ChildProcess.Builder job(String fault) throws IOException {
    Path own = Files.createTempDirectory(Files.createDirectories(temp()), "flink-mysql-run.");
    return ChildProcess.java(Faulty.class)
        .jvmFlags("-Xmx96m", "-Djava.io.tmpdir=" + own, "-Dbin.run.tmpdir=" + own)
        .jvmFlags("-Dfault=" + fault)
        .directory(folder);
  }

  /** An endless job with the fault that a system property names. */
  public static final class Faulty {
    private static final String FAULT = System.getProperty("fault");

    /** It grows in small steps, so that no single large allocation fails early. */
    private static final Queue<Object> KEPT = new ConcurrentLinkedQueue<>();

    public static void main(String[] args) throws Exception {
      Command command =
          new Command("faulty", "", List.of(LaunchOptions.STATE_DIR, MySqlOptions.PASSWORD));
      new Job(command, options -> List.of(), (env, options) -> define(env)).run(args);
    }

    private static void define(StreamExecutionEnvironment env) {
      strike("in main");
      FlinkDefaults.apply(env, FlinkDefaults.recovery());
      env.fromSource(new Numbers(), WatermarkStrategy.noWatermarks(), "numbers")
          .setParallelism(1)
          .filter(number -> strike("in a task") || (number == 0 && surviveTightHeap()))
          .setParallelism(1)
          .sinkTo(new DiscardingSink<>());
    }

    private static boolean strike(String place) {
      while (FAULT.endsWith(place)) {
        switch (FAULT.split(" ")[0]) {
          case "class" -> throw new NoClassDefFoundError("com/acme/Gone");
          case "method" -> throw new NoSuchMethodError("'void com.acme.Old.gone()'");
          case "stack" -> strike(place);
          case "direct" -> KEPT.add(ByteBuffer.allocateDirect(1 << 20));
          case "unlogged" -> exitAsFlinkDoes();
          case "fatal" ->
              FatalExitExceptionHandler.INSTANCE.uncaughtException(
                  Thread.currentThread(), new IllegalStateException("A bug in Flink"));
          case "thrashing" -> thrash();
          default -> KEPT.add(new byte[100]);
        }
      }
      return false;
    }

    private static void exitAsFlinkDoes() {
      try {
        KEPT.add(new byte[200 << 20]);
      } catch (OutOfMemoryError unlogged) {
        FlinkSecurityManager.forceProcessExit(FatalExitExceptionHandler.EXIT_CODE);
      }
    }

    /** The JVM drops its caches, as it does in any tight heap, and the job goes on. */
    private static boolean surviveTightHeap() {
      try {
        return FAULT.equals("tight") && KEPT.add(new byte[200 << 20]);
      } catch (OutOfMemoryError handled) {
        System.out.println("Still healthy");
        return false;
      }
    }

    /** Leaves so little room that the collector always runs, and enough that nothing is thrown. */
    private static void thrash() {
      Runtime jvm = Runtime.getRuntime();
      while (true) {
        System.gc();
        long room = jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory();
        if (room < 3 << 20) {
          break;
        }
        for (long bytes = 0; bytes < room / 4; bytes += 48) {
          KEPT.add(new byte[8]);
        }
      }
      while (true) {
        KEPT.remove();
        KEPT.add(new byte[8]);
      }
    }
  }

  private static final class Numbers extends NumberSequenceSource {
    private static final long serialVersionUID = 1L;

    Numbers() {
      super(0, Long.MAX_VALUE - 1);
    }

    @Override
    public SplitEnumerator<NumberSequenceSplit, Collection<NumberSequenceSplit>> createEnumerator(
        SplitEnumeratorContext<NumberSequenceSplit> context) {
      if (Faulty.FAULT.equals("enumerator")) {
        throw new IllegalStateException("No splits today for " + PASSWORD);
      }
      return super.createEnumerator(context);
    }
  }
}
