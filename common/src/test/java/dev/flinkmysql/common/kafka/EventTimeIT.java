package dev.flinkmysql.common.kafka;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.letters.DeadLetterWriter;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.kafka.common.metrics.JmxReporter;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Reads payments with a decoder and watermarks, and adds them up for each minute. */
@FlinkMySqlTest
class EventTimeIT {
  public record Payment(long millis, long amount) {}

  private static final long MINUTE = 60_000;
  private static final Map<Long, Long> TOTALS = new ConcurrentHashMap<>();
  private static final AtomicInteger DECODED = new AtomicInteger();
  private static final WatermarkStrategy<Payment> ORDERED =
      WatermarkStrategy.<Payment>forMonotonousTimestamps()
          .withTimestampAssigner((payment, kafkaTime) -> payment.millis());
  private static final WatermarkStrategy<Payment> IMPATIENT =
      ORDERED.withIdleness(Duration.ofMillis(100));

  private Database db;
  private Flink flink;

  @BeforeEach
  void forget(Database database, Flink cluster) {
    db = database.grant("CREATE, INSERT");
    flink = cluster;
    TOTALS.clear();
    DECODED.set(0);
  }

  @Test
  void aBoundedBacklogCountsInFull(@Partitions(4) Topic topic) {
    topic.send(240_000, i -> payment(i * 10L));

    flink.start(sum(topic, ORDERED, "--kafka.bounded")).awaitFinished();

    assertThat(TOTALS).hasSize(40);
    assertThat(TOTALS.values()).containsOnly(6_000L);
  }

  /** In batch mode, Flink fails a job whose stream changes between idle and active. */
  @Test
  @Tag(Tags.FAULTS)
  void batchModeGivesTheSameTotals(@Partitions(4) Topic topic) {
    topic.send(12_000, i -> payment(i * 10L));

    flink
        .job()
        .withoutTestDefaults()
        .set("execution.runtime-mode", "BATCH")
        .start(sum(topic, IMPATIENT, "--kafka.bounded"))
        .awaitFinished();

    assertThat(TOTALS).isEqualTo(Map.of(0L, 6_000L, 1L, 6_000L));
  }

  @Test
  void badMessagesAreKeptOnceAndSpareReadersHoldNoWindowOpen(@Partitions(1) Topic topic) {
    topic.send(payment(0), "{\"millis\": 999999999, \"amount\": \"much\"}", "not JSON", "");
    topic.sendTombstone();
    RunningJob job = flink.job().parallelism(3).manualCheckpoints().start(sum(topic, ORDERED));
    Await.until("the dead letters", () -> db.count("dead_letters") == 2);

    flink.killTaskManager();
    job.awaitRestarts(1);
    topic.send(payment(1), payment(MINUTE));
    awaitTotals(Map.of(0L, 2L));

    job = flink.job().restore(job.stopWithSavepoint()).start(sum(topic, ORDERED));
    topic.send(payment(MINUTE + 1), payment(2 * MINUTE));
    awaitTotals(Map.of(0L, 2L, 1L, 2L));
    job.stopWithSavepoint();
    assertThat(db.query("SELECT writer, topic, kafka_offset, LEFT(reason, 29) FROM dead_letters"))
        .hasRows(
            row("payments", topic.name(), 1, "amount: 'much' is not a numbe"),
            row("payments", topic.name(), 2, "the message is not valid JSON"));
  }

  /** The slow messages keep the input from pausing, which would store the letter too. */
  @Test
  void aLetterIsInMySqlBeforeItsOffsetIsInACheckpoint(@Partitions(1) Topic topic) {
    topic.send(5_000, i -> i == 300 ? "{}" : "{\"millis\": 0, \"amount\": 1, \"slow\": true}");
    RunningJob job = flink.job().parallelism(1).manualCheckpoints().start(sum(topic, ORDERED));
    Await.until("the bad message", () -> DECODED.get() > 301);

    job.checkpoint();

    assertThat(db.count("dead_letters")).isEqualTo(1);
  }

  /** An open transaction keeps a message from the reader, as another partition's backlog can. */
  @Test
  void aPartitionWithAnUnreadMessageIsNotIdle(@Partitions(3) Topic topic) {
    topic.sendTo(1, payment(1), payment(2 * MINUTE));
    topic.sendCommittedAfter(
        () -> {
          // The idle time of the reader without a partition shows how long the job has run.
          RunningJob job = flink.job().parallelism(4).start(sum(topic, IMPATIENT));
          Await.until("the later payments", () -> DECODED.get() == 2);
          awaitIdleMillis(job, job.metric("accumulatedIdleTimeMs") + 4_000);
          assertThat(TOTALS).isEmpty();
        },
        payment(0));

    awaitTotals(Map.of(0L, 2L));
  }

  @Test
  void idlePartitionsWaitForEachOtherWhenACommitShowsTheirBacklog(@Partitions(4) Topic topic) {
    RunningJob job = flink.job().parallelism(1).start(sum(topic, IMPATIENT));
    awaitIdleMillis(job, 1_000);

    topic.sendCommittedAfter(
        () -> Await.until("the backlog", () -> job.metric("pendingRecords") == 240_000),
        IntStream.range(0, 240_000).mapToObj(i -> payment(i * 10L)).toArray(String[]::new));
    Await.until("all payments", () -> DECODED.get() == 240_000);
    topic.send(4, i -> payment(60 * MINUTE));

    Await.until("the last window", () -> TOTALS.containsKey(39L));
    assertThat(TOTALS.values()).hasSize(40).containsOnly(6_000L);
  }

  /** The sender catches up in one reader's partitions, and half a timeout later in the other's. */
  @Test
  void aSenderThatPausesAndCatchesUpLosesNothing(@Partitions(4) Topic topic) {
    Duration timeout = Duration.ofSeconds(5);
    topic.send(3_000, i -> payment(i * 100L));
    RunningJob job = flink.job().parallelism(2).start(sum(topic, ORDERED.withIdleness(timeout)));
    awaitIdleMillis(job, 2_000);

    for (int partition : List.of(0, 2, 1, 3)) {
      topic.sendTo(
          partition,
          IntStream.iterate(3_000 + partition, i -> i < 18_000, i -> i + 4)
              .mapToObj(i -> payment(i * 100L))
              .toArray(String[]::new));
      LockSupport.parkNanos(partition == 2 ? timeout.dividedBy(2).toNanos() : 0);
    }
    Await.until("the watermark", () -> TOTALS.containsKey(28L) && DECODED.get() == 18_000);
    job.drain();

    assertThat(TOTALS.values().stream().mapToLong(Long::longValue).sum()).isEqualTo(18_000);
  }

  /** The other reader has only quiet partitions. The topic as a whole is never quiet. */
  @Test
  void quietPartitionsFollowOneThatGetsMessages(@Partitions(4) Topic topic) {
    flink.job().parallelism(2).start(sum(topic, ORDERED.withIdleness(Duration.ofSeconds(1))));
    AtomicInteger minute = new AtomicInteger();

    Await.until(
        "windows to close, also after the first watermark",
        () -> {
          topic.sendTo(0, payment(minute.getAndIncrement() * MINUTE));
          return TOTALS.size() > 30;
        });

    assertThat(TOTALS.values()).containsOnly(1L);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aQuietTopicHoldsNoWindowOfAUnionOpen(Topic busy, Topic quiet) {
    quiet.send(payment(0));
    busy.send(payment(1), payment(2), payment(MINUTE), payment(MINUTE));

    flink.start(
        env ->
            total(
                payments(env, busy, ORDERED)
                    .uid("busy")
                    .union(payments(env, quiet, IMPATIENT).uid("quiet"))));

    awaitTotals(Map.of(0L, 3L));
  }

  @Test
  void aDrainClosesTheWindowsOfAnIdleTopic(@Partitions(1) Topic topic) {
    topic.send(payment(0), payment(MINUTE));
    RunningJob job = flink.job().parallelism(1).start(sum(topic, IMPATIENT));
    awaitIdleMillis(job, 0);

    job.drain();

    assertThat(TOTALS).isEqualTo(Map.of(0L, 1L, 1L, 1L));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRestoreWaitsForAPartitionThatWasAddedMeanwhile(@Partitions(1) Topic topic) {
    topic.send(payment(0));
    RunningJob job = flink.start(sum(topic, ORDERED));
    Await.until("the first payment", () -> DECODED.get() == 1);
    String savepoint = job.stopWithSavepoint();
    topic.addPartition();
    topic.sendTo(0, payment(MINUTE));
    topic.sendTo(1, payment(1), payment(MINUTE));

    String slow = "--kafka.properties.metric.reporters=" + SlowJobManager.class.getName();
    flink.job().parallelism(3).restore(savepoint).start(sum(topic, ORDERED, slow));

    awaitTotals(Map.of(0L, 2L));
  }

  /** Delays the Kafka client that looks for new partitions, and leaves those of the readers. */
  public static final class SlowJobManager extends JmxReporter {
    @Override
    public void configure(Map<String, ?> settings) {
      super.configure(settings);
      if (Thread.currentThread().getName().startsWith("SourceCoordinator")) {
        LockSupport.parkNanos(Duration.ofSeconds(4).toNanos());
      }
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void alignmentPausesAndResumesAQuietPartitionThatIsAhead(Topic topic) {
    topic.sendTo(0, payment(1));
    topic.sendTo(1, payment(0), payment(10 * MINUTE));
    WatermarkStrategy<Payment> aligned =
        ORDERED
            .withIdleness(Duration.ofSeconds(2))
            .withWatermarkAlignment("all", Duration.ofMinutes(1), Duration.ofMillis(100));
    topic.sendCommittedAfter(
        () -> {
          RunningJob job = flink.job().parallelism(1).start(sum(topic, aligned));
          Await.until("a pause", () -> job.metric("accumulatedPausedTimeMs") > 0);
          topic.sendTo(1, payment(11 * MINUTE));
        },
        payment(2));

    awaitTotals(Map.of(0L, 3L, 10L, 1L));
  }

  /** Flink no longer polls the reader that is ahead, so it cannot report its watermark later. */
  @Test
  @Tag(Tags.FAULTS)
  void alignmentDoesNotWaitForAQuietPartitionForEver(@Partitions(2) Topic topic) {
    topic.sendTo(0, payment(0));
    topic.sendTo(1, payment(0));
    WatermarkStrategy<Payment> aligned =
        WatermarkStrategy.<Payment>forGenerator(context -> new AtEachPayment())
            .withTimestampAssigner((payment, kafkaTime) -> payment.millis())
            .withIdleness(Duration.ofSeconds(3))
            .withWatermarkAlignment("all", Duration.ofMinutes(1), Duration.ofMillis(100));
    RunningJob job = flink.job().parallelism(2).start(sum(topic, aligned));
    Await.until("the first payments", () -> DECODED.get() == 2);
    job.awaitCheckpoint();
    job.awaitCheckpoint();

    topic.sendTo(0, payment(10 * MINUTE));

    awaitTotals(Map.of(0L, 2L));
  }

  private static final class AtEachPayment implements WatermarkGenerator<Payment> {
    @Override
    public void onEvent(Payment payment, long time, WatermarkOutput output) {
      output.emitWatermark(new Watermark(time - 1));
    }

    @Override
    public void onPeriodicEmit(WatermarkOutput output) {}
  }

  @Test
  void anAccountThatCannotSeeItsLettersIsRefused() {
    assertThatThrownBy(() -> DeadLetterWriter.require(mysql(), "payments"))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("GRANT SELECT ON");

    DeadLetterWriter ofSql = DeadLetterWriter.onDemand(mysql(), "payments");
    ofSql.open(new UnregisteredMetricsGroup());
    ofSql.reject(new Message("t", 0, 0, null), "bad");
    assertThatThrownBy(ofSql::flush)
        .isInstanceOf(Fatal.class)
        .hasMessageContaining("GRANT SELECT ON");
    ofSql.close();
  }

  @Test
  void aLetterThatIsWrittenAgainIsStoredOnceEvenIfTheAccountHasLostSelect() {
    db.grant("SELECT");
    DeadLetterWriter ofSql = DeadLetterWriter.onDemand(mysql(), "payments");
    Message message = new Message("t", 0, 0, new byte[] {1});
    ofSql.open(new UnregisteredMetricsGroup());
    ofSql.reject(message, "bad");
    ofSql.flush();

    db.execute("REVOKE SELECT ON * FROM " + db.username()).killJobConnections();
    ofSql.reject(message, "bad");
    ofSql.flush();
    ofSql.close();

    assertThat(db.query("SELECT topic FROM dead_letters").column()).containsExactly("t");
  }

  private Flink.Wiring sum(Topic topic, WatermarkStrategy<Payment> watermarks, String... args) {
    return env -> total(payments(env, topic, watermarks, args));
  }

  private SingleOutputStreamOperator<Payment> payments(
      StreamExecutionEnvironment env,
      Topic topic,
      WatermarkStrategy<Payment> watermarks,
      String... args) {
    db.grant("SELECT");
    return require(topic, args)
        .read(
            env,
            JsonFields.decoder(EventTimeIT::decode),
            Types.POJO(Payment.class),
            watermarks,
            DeadLetterWriter.require(mysql(), "payments"));
  }

  private static void total(DataStream<Payment> payments) {
    KafkaTopic.drainable(payments)
        .keyBy(payment -> "all", Types.STRING)
        .window(TumblingEventTimeWindows.of(Duration.ofMillis(MINUTE)))
        .reduce((a, b) -> new Payment(a.millis(), a.amount() + b.amount()))
        .uid("totals")
        .filter(total -> TOTALS.put(total.millis() / MINUTE, total.amount()) == null)
        .sinkTo(new DiscardingSink<>());
  }

  private static Payment decode(JsonFields json) throws BadRecord {
    DECODED.incrementAndGet();
    if (json.has("slow")) {
      LockSupport.parkNanos(Duration.ofMillis(3).toNanos());
    }
    return new Payment(json.integer("millis"), json.integer("amount"));
  }

  /** Flink counts the idle time of each partition, and the metric is their sum. */
  private static void awaitIdleMillis(RunningJob job, long millis) {
    Await.until("idle partitions", () -> job.metric("accumulatedIdleTimeMs") > millis);
  }

  private static void awaitTotals(Map<Long, Long> byMinute) {
    Await.untilAsserted(() -> assertThat(TOTALS).isEqualTo(byMinute));
  }

  private static String payment(long millis) {
    return "{\"millis\": " + millis + ", \"amount\": 1}";
  }

  private MySql mysql() {
    return MySql.of(db.url(), db.username(), db.password());
  }

  private static KafkaTopic require(Topic topic, String... args) {
    return KafkaTopic.require(
        new Command("test", "", KafkaOptions.ALL).parse(List.of(topic.args(args))));
  }
}
