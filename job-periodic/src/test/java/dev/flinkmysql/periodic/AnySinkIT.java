package dev.flinkmysql.periodic;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.periodic.analysis.Analysis;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.connector.jdbc.JdbcConnectionOptions.JdbcConnectionOptionsBuilder;
import org.apache.flink.connector.jdbc.core.datastream.sink.JdbcSink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.ProcessAllWindowFunction;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.triggers.CountTrigger;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An analysis that ends in another sink than replaceTarget. The ids of its source add up to 55. */
@FlinkMySqlTest
class AnySinkIT {
  private static final List<Long> FLUSHED = new CopyOnWriteArrayList<>();
  private static final AtomicBoolean FAIL_AT_THE_END = new AtomicBoolean();
  private static final AtomicLong SEEN = new AtomicLong();
  private static final AtomicLong TIMESTAMP = new AtomicLong();
  private static final String UNALIGNED = "-Dexecution.checkpointing.unaligned.enabled=true";
  private static final String ASSIGNER = "Remove assignTimestampsAndWatermarks";
  private static volatile CompletableFuture<Void> gate = new CompletableFuture<>();

  private Database db;
  private Flink flink;

  @BeforeEach
  void createASourceThatTheJobMayOnlyRead(Database db, Flink flink) {
    this.db = db;
    this.flink = flink;
    db.execute(
            "CREATE TABLE item (id BIGINT PRIMARY KEY, pad MEDIUMTEXT INVISIBLE)",
            "INSERT INTO item SELECT n FROM " + Scenario.numbers(1, 10),
            "UPDATE item SET pad = REPEAT('x', 3 << 20) WHERE id = 2")
        .grant("SELECT", db.name() + ".item");
    FLUSHED.clear();
    FAIL_AT_THE_END.set(false);
    SEEN.set(0);
    gate = new CompletableFuture<>();
  }

  @Test
  void everyRoundArrivesAndATargetThatIsOnlyNamedIsLeftAlone() {
    flink
        .start(
            env -> {
              var options = PeriodicJob.JOB.command().parse(args("--rounds=3"));
              DataStream<Long> sums = sum(ids(new Analysis(env, options, "item", "result")));
              sums.print();
              sums.sinkTo(new Buffering());
            })
        .awaitFinished();

    assertThat(FLUSHED).containsExactly(55L, 55L, 55L);
    assertThat(db.query("SHOW TABLES")).hasRows(row("item"));
  }

  @Test
  void aRoundThatAFailureInterruptsGivesNoResult() {
    RunningJob job =
        flink.start(job(analysis -> heldSum(analysis).sinkTo(new Buffering()), "--rounds=2"));
    Await.until("a part of the round", () -> SEEN.get() > 0);
    job.checkpoint();

    flink.killTaskManager();
    gate.complete(null);

    job.awaitFinished();
    assertThat(FLUSHED).containsExactly(55L, 55L);
  }

  @Test
  void aSinkThatFailsAfterTheLastRoundGetsThatRoundAgain() {
    FAIL_AT_THE_END.set(true);

    // With no keyBy, Flink restarts only the subtask that failed, and the other one has finished.
    flink
        .job()
        .manualCheckpoints()
        .start(job(analysis -> ids(analysis).sinkTo(new Buffering()), "--rounds=1"))
        .awaitFinished();

    assertThat(FAIL_AT_THE_END).isFalse();
    assertThat(FLUSHED).contains(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRoundWhoseWatermarkWasOnItsWayAtACheckpointIsNotLost() {
    RunningJob job =
        flink.start(
            job(
                analysis ->
                    sum(ids(analysis).transform("lose", Types.LONG, new LosingWatermarks()))
                        .sinkTo(new Buffering()),
                "--rounds=2",
                "--interval=1 h"));
    Await.until("the first round's watermark", () -> SEEN.get() > 0);
    job.checkpoint();

    flink.killTaskManager();

    job.awaitFinished();
    assertThat(FLUSHED).containsExactly(55L, 55L);
  }

  @Test
  @Tag(Tags.FAULTS)
  void theStockJdbcSinkFollowsTheSourceAlsoAfterTheSourceWasAway() {
    db.execute("CREATE TABLE total (id INT PRIMARY KEY, total BIGINT)")
        .grant("SELECT, INSERT, UPDATE", db.name() + ".total");
    Sink<Long> upsert =
        JdbcSink.<Long>builder()
            .withQueryStatement(
                "INSERT INTO total VALUES (1, ?) AS new ON DUPLICATE KEY UPDATE total = new.total",
                (statement, total) -> statement.setLong(1, total))
            .buildAtLeastOnce(
                new JdbcConnectionOptionsBuilder()
                    .withUrl(db.url())
                    .withUsername(db.username())
                    .withPassword(db.password())
                    .build());
    try (ConsoleLines console = new ConsoleLines()) {
      flink.start(
          job(
              analysis -> {
                sum(ids(analysis)).sinkTo(upsert);
                db.execute("RENAME TABLE item TO away");
              },
              "--interval=50 ms"));
      console.await("item does not exist");

      db.execute("RENAME TABLE away TO item");
      assertThat(db.table("total")).eventuallyHasRows(row(1, 55));
      console.await(": 10 read");

      db.execute("DELETE FROM item WHERE id = 10");
      assertThat(db.table("total")).eventuallyHasRows(row(1, 45));
    }
  }

  @Test
  void replaceTargetNeedsTheNameOfATarget() {
    Flink.Wiring job =
        job(analysis -> analysis.replaceTarget(ids(analysis), "id BIGINT", List::of, "id"));

    assertThatThrownBy(() -> job.define(new StreamExecutionEnvironment()))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("--target.table");
  }

  @Test
  void aSecondSinkBesideReplaceTargetGetsNoPartOfARound() {
    db.grant("ALL");

    changeInMidRound(
        withTarget(
            analysis -> {
              DataStream<Long> sums = sum(heldIds(analysis));
              sums.sinkTo(new Buffering());
              replace(analysis, sums);
            },
            "--interval=50 ms"),
        "ALTER TABLE item RENAME COLUMN id TO other",
        "ALTER TABLE item RENAME COLUMN other TO id");

    assertThat(db.table("result")).eventuallyHasRows(row(55));
  }

  @Test
  void aTableThatIsRenamedInMidRoundIsWaitedFor() {
    changeInMidRound(
        job(analysis -> sum(heldIds(analysis)).sinkTo(new Buffering()), "--interval=50 ms"),
        "RENAME TABLE item TO away",
        "RENAME TABLE away TO item");
  }

  @Test
  void aTableThatCanNeverBeReadStopsTheJob() {
    db.execute("CREATE VIEW broken AS SELECT id + 9223372036854775800 AS id FROM item")
        .grant("SELECT", db.name() + ".broken");

    RunningJob job =
        flink.start(
            job(analysis -> sum(ids(analysis)).sinkTo(new Buffering()), "--source.table=broken"));

    assertThat(job.awaitFailure()).hasStackTraceContaining("out of range");
    assertThat(FLUSHED).isEmpty();
  }

  @Test
  void aReaderThatAsksForAColumnThatIsNotReadStopsTheJob() {
    RunningJob job =
        flink.start(
            job(analysis -> analysis.read(Long.class, row -> row.getLong("idd"), "id").print()));

    assertThat(job.awaitFailure()).hasStackTraceContaining("Column 'idd' not found");
  }

  @Test
  void aPlanThatWouldLoseOrMixRoundsIsRefused() {
    assertRefused(job(analysis -> sum(withSlowSide(ids(analysis))).print()), "a second source");
    assertRefused(
        job(analysis -> perMinute(ids(analysis)).print()),
        "only use the window Analysis.eachRound()");
    assertRefused(
        job(analysis -> sum(sum(ids(analysis))).print(), UNALIGNED), "aligned checkpoints");
    assertRefused(
        job(
            analysis -> sum(sum(ids(analysis))).print(),
            "-Dexecution.checkpointing.mode=AT_LEAST_ONCE"),
        "aligned checkpoints");

    db.grant("ALL");
    assertRefused(
        withTarget(
            analysis -> {
              DataStream<Long> ids = ids(analysis);
              replace(analysis, sum(ids));
              sum(withSlowSide(ids)).print();
            }),
        "a second source");
  }

  @Test
  void aWatermarkAssignerIsRefusedUnderAnyName() {
    assertRefused(job(analysis -> sum(assigned(ids(analysis)).name("wm")).print()), ASSIGNER);
    assertRefused(job(analysis -> sum(assigned(ids(analysis))).print()), ASSIGNER);
  }

  @Test
  void anotherWindowIsRefusedUnderAnyName() {
    var minute = TumblingEventTimeWindows.of(Duration.ofMinutes(1));
    List<Function<DataStream<Long>, SingleOutputStreamOperator<Long>>> windows =
        List.of(
            ids -> ids.windowAll(minute).process(new Silent()),
            ids -> ids.keyBy(id -> 0).window(minute).sum(0),
            ids -> ids.keyBy(id -> 0).enableAsyncState().window(minute).reduce(Long::sum),
            ids ->
                ids.keyBy(id -> 0)
                    .enableAsyncState()
                    .window(Analysis.eachRound())
                    .trigger(CountTrigger.of(3))
                    .reduce(Long::sum));

    for (var window : windows) {
      assertRefused(
          job(analysis -> window.apply(ids(analysis)).name("a").setDescription("b").print()),
          "only use the window Analysis.eachRound()");
    }
  }

  @Test
  void eachRoundIsAcceptedInEveryFormAndUnderAnyName() {
    Flink.Wiring job =
        job(
            analysis -> {
              DataStream<Long> ids = ids(analysis);
              var round = Analysis.eachRound();
              ids.windowAll(round).process(new Silent()).name("a").print();
              ids.keyBy(id -> 0).window(round).sum(0).name("a").setDescription("b").print();
              ids.keyBy(id -> 0).enableAsyncState().window(round).reduce(Long::sum).print();
              assigned(sum(ids)).print();
            });

    assertThatNoException()
        .isThrownBy(
            () -> {
              StreamExecutionEnvironment env = new StreamExecutionEnvironment();
              job.define(env);
              env.getExecutionPlan();
            });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aWatermarkAssignerOnTheWayToReplaceTargetIsRefused(boolean beforeTheWindow) {
    db.grant("ALL");

    assertRefused(
        withTarget(
            analysis -> {
              DataStream<Long> ids = ids(analysis);
              replace(analysis, beforeTheWindow ? sum(assigned(ids)) : assigned(sum(ids)));
            }),
        ASSIGNER);
    assertThat(db.query("SHOW TABLES LIKE 'result'").rows()).isEmpty();
  }

  @Test
  void aSecondWindowBesideReplaceTargetNeedsAlignedCheckpoints() {
    db.grant("ALL");

    assertRefused(
        withTarget(
            analysis -> {
              DataStream<Long> ids = ids(analysis);
              replace(analysis, sum(ids));
              sum(sum(ids)).print();
            },
            UNALIGNED),
        "aligned checkpoints");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSinkThatActsOnlyOnNewerWatermarksPublishesNoEmptyRound() {
    TIMESTAMP.set(0);
    RunningJob job =
        flink.start(
            job(
                analysis -> sum(ids(analysis)).sinkTo(new Publishing()).setParallelism(1),
                "--rounds=2",
                "--interval=1 h"));
    Await.until("the first round", () -> !FLUSHED.isEmpty());
    job.checkpoint();

    flink.killTaskManager();

    job.awaitFinished();
    assertThat(FLUSHED).containsExactly(55L, 55L);
  }

  @Test
  void aSecondSourceMayJoinBehindTheWindowAndHaveWindowsOfItsOwn() {
    flink
        .start(
            job(
                analysis -> {
                  DataStream<Long> sums = sum(ids(analysis));
                  DataStream<Long> side =
                      sums.getExecutionEnvironment()
                          .fromData(3L, 4L)
                          .assignTimestampsAndWatermarks(
                              WatermarkStrategy.<Long>noWatermarks()
                                  .withTimestampAssigner((value, none) -> value));
                  sums.union(perMinute(side)).sinkTo(new Buffering());
                },
                "--rounds=2"))
        .awaitFinished();

    assertThat(FLUSHED).containsExactlyInAnyOrder(55L, 55L, 7L);
  }

  @Test
  @Tag(Tags.FAULTS)
  void replaceTargetWaitsForASlowSecondSourceAndAllowsUnalignedCheckpoints() {
    db.grant("ALL");
    RunningJob job =
        flink.start(
            withTarget(
                analysis ->
                    replace(analysis, sum(withSlowSide(ids(analysis).map(AnySinkIT::counted)))),
                "--rounds=1",
                UNALIGNED));
    Await.until("the whole table", () -> SEEN.get() == 10);
    gate.complete(null);

    job.awaitFinished();
    assertThat(db.table("result")).hasRows(row(55));
  }

  @Test
  @Tag(Tags.FAULTS)
  void anEndlessSecondSourceMayAssignItsOwnWatermarksOnTheWayToReplaceTarget() {
    db.grant("ALL");

    flink.start(
        withTarget(
            analysis -> {
              DataStream<Long> ids = ids(analysis);
              DataStream<Long> side =
                  ids.getExecutionEnvironment()
                      .fromSequence(1, Long.MAX_VALUE)
                      .setParallelism(1)
                      .assignTimestampsAndWatermarks(
                          WatermarkStrategy.<Long>forMonotonousTimestamps()
                              .withTimestampAssigner((id, none) -> System.currentTimeMillis()))
                      .filter(id -> id < 0);
              replace(analysis, sum(ids.union(side)));
            },
            "--interval=1 h"));

    assertThat(db.table("result")).eventuallyHasRows(row(55));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSecondSinkBesideReplaceTargetAlsoGetsTheLastRoundAgain() {
    db.grant("ALL");
    FAIL_AT_THE_END.set(true);

    flink
        .job()
        .manualCheckpoints()
        .start(
            withTarget(
                analysis -> {
                  DataStream<Long> sums = sum(ids(analysis));
                  sums.sinkTo(new Buffering());
                  replace(analysis, sums);
                },
                "--rounds=1"))
        .awaitFinished();

    assertThat(FAIL_AT_THE_END).isFalse();
    assertThat(FLUSHED).containsExactly(55L);
    assertThat(db.table("result")).hasRows(row(55));
  }

  @Test
  @Tag(Tags.FAULTS)
  void noTimestampIsUsedTwiceWhenTheClockIsBehind() {
    // The bookkeeping table lets us make a savepoint whose timestamp is a day ahead of the clock.
    db.grant("ALL");
    Flink.Wiring logged = withTarget(analysis -> replace(analysis, heldSum(analysis)));
    flink
        .start(withTarget(analysis -> replace(analysis, ids(analysis)), "--rounds=1"))
        .awaitFinished();
    long tomorrow = System.currentTimeMillis() + Duration.ofDays(1).toMillis();
    db.execute("UPDATE flink_periodic_rounds SET attempt = " + tomorrow);
    RunningJob first = flink.start(logged);
    Await.until("a part of the round", () -> SEEN.get() > 0);
    String savepoint = first.savepoint();
    first.cancel();
    gate.complete(null);
    gate = new CompletableFuture<>();
    SEEN.set(0);

    RunningJob job =
        flink
            .job()
            .restore(savepoint)
            .start(job(analysis -> heldSum(analysis).sinkTo(new Buffering()), "--rounds=1"));
    Await.until("a part of the round", () -> SEEN.get() > 0);
    job.checkpoint();
    flink.killTaskManager();
    gate.complete(null);

    job.awaitFinished();
    assertThat(FLUSHED).containsExactly(55L);
    assertThat(TIMESTAMP.get()).isGreaterThan(tomorrow);
  }

  /** The job must wait until the change is undone, and give only whole rounds. */
  private void changeInMidRound(Flink.Wiring wiring, String change, String undo) {
    try (ConsoleLines console = new ConsoleLines()) {
      flink.job().parallelism(1).noRestarts().start(wiring);
      Await.until("a part of the round", () -> SEEN.get() > 0);
      // The reader holds the table's metadata lock, so the change runs right after its query.
      CompletableFuture<?> changed = CompletableFuture.runAsync(() -> db.execute(change));
      String blocked =
          "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE '%metadata lock'";
      Await.until("the change", () -> changed.isDone() || db.query(blocked).number() > 0);
      gate.complete(null);
      changed.join();
      console.await("; waiting: ");

      db.execute(undo);
      Await.until("a whole round", () -> FLUSHED.contains(55L));
      assertThat(FLUSHED).containsOnly(55L);
    }
  }

  private void assertRefused(Flink.Wiring wiring, String text) {
    assertThatThrownBy(() -> flink.start(wiring))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining(text);
  }

  private Flink.Wiring withTarget(Consumer<Analysis> program, String... more) {
    List<String> args = new ArrayList<>(List.of(more));
    args.add("--target.table=result");
    return job(program, args.toArray(String[]::new));
  }

  private static void replace(Analysis analysis, DataStream<Long> results) {
    analysis.replaceTarget(results, "total BIGINT PRIMARY KEY", List::of, "total");
  }

  /** The second source has no record for the sum, and ends only when the gate opens. */
  private static DataStream<Long> withSlowSide(DataStream<Long> ids) {
    return ids.union(ids.getExecutionEnvironment().fromData(10L).filter(id -> heldAtTen(id) < 0));
  }

  private static SingleOutputStreamOperator<Long> assigned(DataStream<Long> values) {
    return values.assignTimestampsAndWatermarks(WatermarkStrategy.forMonotonousTimestamps());
  }

  private static DataStream<Long> perMinute(DataStream<Long> values) {
    return values
        .keyBy(value -> 0)
        .window(TumblingEventTimeWindows.of(Duration.ofMinutes(1)))
        .reduce(Long::sum);
  }

  /** The second row fills a page, so a part of the round is emitted before the gate. */
  private static DataStream<Long> heldSum(Analysis analysis) {
    return analysis
        .read(Long.class, row -> heldAtTen(row.getLong("id")), "id", "pad")
        .map(AnySinkIT::counted)
        .keyBy(id -> 0)
        .window(Analysis.eachRound())
        .reduce(Long::sum)
        .uid("sum");
  }

  /** Stops at the third row until the gate opens. */
  private static DataStream<Long> heldIds(Analysis analysis) {
    return analysis.read(
        Long.class,
        row -> {
          if (row.getLong("id") == 3) {
            SEEN.incrementAndGet();
            gate.join();
          }
          return row.getLong("id");
        },
        "id");
  }

  private Flink.Wiring job(Consumer<Analysis> program, String... more) {
    return env ->
        Analysis.job("sum", (e, options) -> program.accept(new Analysis(e, options, "item")))
            .define(env, args(more));
  }

  private List<String> args(String... more) {
    List<String> args = new ArrayList<>(List.of(db.args("--interval=0")));
    args.addAll(List.of(more));
    return args;
  }

  private static DataStream<Long> ids(Analysis analysis) {
    return analysis.read(Long.class, row -> row.getLong("id"), "id");
  }

  private static DataStream<Long> sum(DataStream<Long> ids) {
    return ids.keyBy(id -> 0).window(Analysis.eachRound()).reduce(Long::sum);
  }

  private static long heldAtTen(long id) {
    if (id == 10) {
      gate.join();
    }
    return id;
  }

  private static long counted(long id) {
    SEEN.incrementAndGet();
    return id;
  }

  /** Like most sinks, it holds its records until a checkpoint or the end of its input. */
  private record Buffering() implements Sink<Long> {
    @Override
    public SinkWriter<Long> createWriter(WriterInitContext context) {
      List<Long> buffer = new ArrayList<>();
      return new SinkWriter<>() {
        @Override
        public void write(Long value, Context context) {
          buffer.add(value);
          TIMESTAMP.set(context.timestamp());
        }

        @Override
        public void flush(boolean endOfInput) throws IOException {
          if (endOfInput && !buffer.isEmpty() && FAIL_AT_THE_END.getAndSet(false)) {
            throw new IOException("The last flush fails");
          }
          FLUSHED.addAll(buffer);
          buffer.clear();
        }

        @Override
        public void close() {}
      };
    }
  }

  /** Publishes a round's total on its watermark, by the rule that the manual gives. */
  private record Publishing() implements Sink<Long> {
    @Override
    public SinkWriter<Long> createWriter(WriterInitContext context) {
      return new SinkWriter<>() {
        private long total;

        @Override
        public void write(Long value, Context context) {
          total += value;
        }

        @Override
        public void writeWatermark(org.apache.flink.api.common.eventtime.Watermark watermark) {
          long round = watermark.getTimestamp();
          if (round > TIMESTAMP.get() && round != Long.MAX_VALUE) {
            TIMESTAMP.set(round);
            FLUSHED.add(total);
            total = 0;
          }
        }

        @Override
        public void flush(boolean endOfInput) {}

        @Override
        public void close() {}
      };
    }
  }

  private static final class Silent extends ProcessAllWindowFunction<Long, Long, TimeWindow> {
    private static final long serialVersionUID = 1L;

    @Override
    public void process(
        ProcessAllWindowFunction<Long, Long, TimeWindow>.Context context,
        Iterable<Long> ids,
        Collector<Long> out) {}
  }

  /** Until the first restart, no watermark passes: a checkpoint's barrier always overtakes it. */
  private static final class LosingWatermarks extends AbstractStreamOperator<Long>
      implements OneInputStreamOperator<Long, Long> {
    private static final long serialVersionUID = 1L;

    @Override
    public void processElement(StreamRecord<Long> element) {
      output.collect(element);
    }

    @Override
    public void processWatermark(Watermark watermark) throws Exception {
      SEEN.incrementAndGet();
      if (getRuntimeContext().getTaskInfo().getAttemptNumber() > 0) {
        super.processWatermark(watermark);
      }
    }
  }
}
