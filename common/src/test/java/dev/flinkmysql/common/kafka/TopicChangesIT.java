package dev.flinkmysql.common.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.PasswordCallback;
import javax.security.auth.callback.UnsupportedCallbackException;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.security.authenticator.SaslClientCallbackHandler;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What happens to a topic while a job runs or rests. */
@FlinkMySqlTest
class TopicChangesIT {
  private static final Queue<String> READ = new ConcurrentLinkedQueue<>();
  private static final Semaphore GO_ON = new Semaphore(0);

  @BeforeEach
  void forget() {
    READ.clear();
    GO_ON.drainPermits();
  }

  @Test
  void aTopicRecreatedAtRestStopsTheJobUntilItsIdIsGiven(Topic topic, Flink flink) {
    topic.send("old 1", "old 2");
    RunningJob first = flink.start(reading(topic));
    awaitRead("old 1", "old 2");
    String savepoint = first.stopWithSavepoint();
    topic.recreate();
    topic.addPartition();
    topic.send(6, i -> "new " + i);

    RunningJob stopped = flink.job().restore(savepoint).start(reading(topic));

    assertStops(stopped, "is another topic", "--kafka.new-topic " + topic.id());
    assertThat(READ).isEmpty();

    String accept = "--kafka.new-topic=" + topic.id();
    RunningJob accepted = flink.job().restore(savepoint).start(reading(topic, accept));
    awaitRead("new 0", "new 1", "new 2", "new 3", "new 4", "new 5");

    // The option may stay in the command.
    flink.job().restore(accepted.stopWithSavepoint()).start(reading(topic, accept));
    topic.send("later");
    awaitRead("later");
  }

  @Test
  void aTopicRecreatedUnderAJobStopsItBeforeAnyOfItsMessages(
      @Partitions(1) Topic topic, Flink flink) {
    // Held up, the reader sees neither the deletion nor an offset that is out of range.
    topic.send(10, i -> i == 0 ? "wait" : "old");
    RunningJob job =
        flink
            .job()
            .manualCheckpoints()
            .start(
                reading(
                    topic,
                    "--kafka.properties.max.poll.records=1",
                    "--kafka.properties.partition.discovery.interval.ms=-1"));
    Await.until("the first message", () -> READ.contains("wait"));
    topic.recreate();
    topic.send(30, i -> "new");
    GO_ON.release();

    assertStops(job, "is another topic");
    assertThat(READ).doesNotContain("new");
  }

  @Test
  void retentionStopsTheJobUnlessItRemovedOnlyWhatWasRead(Topic topic, Flink flink) {
    // Partition 0 ends in a transaction's marker, and partition 1 stays empty.
    topic.sendCommitted("read");
    RunningJob first = flink.start(reading(topic));
    awaitRead("read");
    Await.until("the marker", () -> topic.committed("flink-mysql." + topic.name()) == 2);
    String savepoint = first.stopWithSavepoint();
    topic.removeAll();
    topic.sendTo(1, "removed", "removed", "removed", "kept");
    topic.removeBefore(1, 3);

    RunningJob stopped = flink.job().parallelism(1).restore(savepoint).start(reading(topic));

    assertStops(stopped, "3 messages of partition 1", "offsets 0 to 2", "--kafka.skip-missing");

    RunningJob skipping =
        flink.job().restore(savepoint).start(reading(topic, "--kafka.skip-missing"));
    awaitRead("kept");

    flink.job().restore(skipping.stopWithSavepoint()).start(reading(topic));
    topic.sendTo(0, "later 0");
    topic.sendTo(1, "later 1");
    awaitRead("later 0", "later 1");
  }

  @Test
  void theGroupShowsTheOffsetsAndNeverDecidesTheStart(Topic topic, Flink flink) {
    topic.send("a", "b", "c");
    Flink.Wiring wiring = reading(topic, "--kafka.properties.group.id=mine");
    RunningJob first = flink.start(wiring);
    awaitRead("a", "b", "c");
    Await.until("the commit", () -> topic.committed("mine") == 3);
    first.cancel();

    flink.start(wiring);

    awaitRead("a", "b", "c");
  }

  @Test
  void lagGrowsWhileTheJobIsHeldUp(@Partitions(1) Topic topic, Flink flink) {
    topic.send("wait");
    RunningJob job =
        flink
            .job()
            .manualCheckpoints()
            .start(reading(topic, "--kafka.properties.max.poll.records=1"));
    awaitRead("wait");
    topic.send(20, i -> "more");
    topic.send(20, i -> "more");

    Await.until("the lag", () -> job.metric("pendingRecords") == 41);
    GO_ON.release();
    Await.until("no lag", () -> job.metric("pendingRecords") == 0);
  }

  @Test
  void aFirstRunBeginsWhereItIsTold(@Partitions(1) Topic topic, Flink flink) {
    topic.send("before");
    long sent = System.currentTimeMillis();
    Await.until("the next millisecond", () -> System.currentTimeMillis() > sent);
    Instant between = Instant.now();
    topic.send("after");

    assertThat(require(topic).firstPositions().next()).isEqualTo(Map.of(0, 0L));
    assertThat(require(topic, "--kafka.start=" + between).firstPositions().next())
        .isEqualTo(Map.of(0, 1L));
    flink.start(reading(topic, "--kafka.start=latest"));
    topic.send("since");
    awaitRead("since");
  }

  @Test
  void storedPositionsCountOnlyWhileKafkaHoldsThem(Topic topic, Flink flink) {
    topic.sendTo(0, "a0", "a1", "a2");
    topic.sendTo(1, "b0");
    TopicPositions stored = new TopicPositions(topic.id(), Map.of(0, 1L));
    KafkaTopic source = require(topic, "--kafka.bounded");
    assertThat(source.resume(stored).next()).isEqualTo(Map.of(0, 1L, 1, 0L));
    flink.start(env -> note(source.read(env, stored))).awaitFinished();
    awaitRead("a1", "a2", "b0");

    assertThatThrownBy(() -> source.resume(new TopicPositions(topic.id(), Map.of(0, 4L))))
        .hasMessageContaining("up to offset 4, but it ends at 3");

    topic.removeBefore(0, 2);
    assertThatThrownBy(() -> source.resume(stored))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("1 message of partition 0");
    assertThat(require(topic, "--kafka.skip-missing").resume(stored).next())
        .isEqualTo(Map.of(0, 2L, 1, 0L));

    topic.recreate();
    topic.sendTo(0, "n0", "n1");
    KafkaTopic other = require(topic);
    assertThatThrownBy(() -> other.resume(stored)).hasMessageContaining("is another topic");
    assertStops(flink.start(env -> note(other.read(env, stored))), "is another topic");
    KafkaTopic accepted = require(topic, "--kafka.bounded", "--kafka.new-topic=" + topic.id());
    assertThat(accepted.resume(stored))
        .isEqualTo(new TopicPositions(topic.id(), Map.of(0, 0L, 1, 0L)));
    flink.start(env -> note(accepted.read(env, stored))).awaitFinished();
    awaitRead("n0", "n1");
  }

  /** Offsets without an id are those of a savepoint that the stock connector wrote. */
  @Test
  @Tag(Tags.FAULTS)
  void offsetsWithoutAnIdAreRefusedPastTheEnd(@Partitions(1) Topic topic, Flink flink) {
    topic.send("old 1", "old 2");
    RunningJob stock = flink.start(env -> note(stock(env, topic)));
    awaitRead("old 1", "old 2");
    String savepoint = stock.stopWithSavepoint();
    topic.recreate();
    topic.send("new");

    assertStops(flink.job().restore(savepoint).start(reading(topic)), "--kafka.new-topic");

    flink.job().restore(savepoint).start(reading(topic, "--kafka.new-topic=" + topic.id()));
    awaitRead("new");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aNewPartitionIsReadAndADeletedTopicStopsTheJob(Flink flink) {
    RunningJob job;
    try (Topic topic = Topic.create(1)) {
      job = flink.start(reading(topic, "--kafka.start=latest"));
      topic.send("first");
      awaitRead("first");
      topic.addPartition();
      topic.sendTo(1, "added");
      awaitRead("added");
    }

    assertStops(job, "was deleted");
  }

  @Test
  void theStateOfAnotherTopicIsRefused(Topic topic, Topic other, Flink flink) {
    topic.send("first");
    RunningJob first = flink.start(reading(topic));
    awaitRead("first");
    String savepoint = first.stopWithSavepoint();
    topic.send("second");
    other.send("other");

    assertStops(
        flink.job().restore(savepoint).start(reading(other)),
        "state is from the topic '" + topic.name());

    assertThat(READ).isEmpty();
    flink.start(reading(other));
    awaitRead("other");
  }

  @Test
  void aRestartFindsNewPartitionsWithDiscoveryOff(@Partitions(1) Topic topic, Flink flink) {
    Flink.Wiring wiring = reading(topic, "--kafka.properties.partition.discovery.interval.ms=0");
    topic.send("first");
    RunningJob first = flink.start(wiring);
    awaitRead("first");
    String savepoint = first.stopWithSavepoint();
    topic.addPartition();
    topic.sendTo(1, "added");

    flink.job().restore(savepoint).start(wiring);

    awaitRead("added");
  }

  @Test
  void lagCountsTheMessagesBehindAnOpenTransaction(@Partitions(1) Topic topic, Flink flink) {
    RunningJob job = flink.start(reading(topic));

    topic.sendCommittedAfter(
        () -> {
          topic.send("a", "b");
          Await.until("the lag", () -> job.metric("pendingRecords") == 3);
        },
        "open");

    awaitRead("open", "a", "b");
    Await.until("no lag", () -> job.metric("pendingRecords") == 0);

    topic.sendAborted("aborted", "aborted");
    job.checkpoint();
    Await.until(
        "the job to pass the aborted messages",
        () -> topic.committed(Subscription.groupFor(topic.name())) == 7);
    Await.until("no lag", () -> job.metric("pendingRecords") == 0);
  }

  @Test
  void aTombstoneThatCompactionDroppedStopsAResumedJob(@Partitions(1) Topic topic, Flink flink) {
    String savepoint = stopAfterOneKey(topic, flink, Duration.ofSeconds(1));
    topic.sendKeyed("k", null);
    topic.awaitCompacted(1, "unused");
    topic.sendKeyed("other", "later");

    RunningJob stopped = flink.job().restore(savepoint).start(reading(topic));

    assertStops(stopped, "delete.retention.ms", "--kafka.skip-missing");
    assertThat(READ).isEmpty();

    RunningJob skipping =
        flink.job().restore(savepoint).start(reading(topic, "--kafka.skip-missing"));
    awaitRead("later");
    RunningJob plain = flink.job().restore(skipping.stopWithSavepoint()).start(reading(topic));
    topic.sendKeyed("other", "last");
    awaitRead("last");
    plain.cancel();

    // A first run has no rows that a tombstone could have deleted.
    flink.start(reading(topic));
    Await.until("the last message", () -> READ.contains("last"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aLongRestIsHarmlessWhileEveryOffsetIsStillThere(@Partitions(1) Topic topic, Flink flink) {
    String savepoint = stopAfterOneKey(topic, flink, Duration.ofMillis(1));
    topic.sendKeyed("other", "later");

    flink.job().restore(savepoint).start(reading(topic));

    awaitRead("later");
  }

  /** The job begins long before its stop, and no message that it has read is left to date it. */
  @Test
  @Tag(Tags.FAULTS)
  void compactionDuringAShortRestIsHarmless(@Partitions(1) Topic topic, Flink flink) {
    Duration retention = Duration.ofSeconds(20);
    topic.compact(retention);
    topic.sendKeyed("k", "first");
    RunningJob first = flink.start(reading(topic));
    awaitRead("first");
    Instant old = Instant.now().plus(retention);
    Await.until("the message to be old", () -> Instant.now().isAfter(old));
    first.checkpoint();
    String savepoint = first.stopWithSavepoint();
    List.of("second", "third", "fourth").forEach(value -> topic.sendKeyed("k", value));
    topic.awaitCompacted(2, "unused");

    flink.job().restore(savepoint).start(reading(topic));

    awaitRead("fourth");
  }

  /** Positions, like the state of earlier releases, do not say since when the job is behind. */
  @Test
  @Tag(Tags.FAULTS)
  void storedPositionsAreDatedByTheMessagesBeforeThem(@Partitions(1) Topic topic, Flink flink) {
    topic.compact(Duration.ofHours(1));
    topic.sendKeyed("read", "read");
    List.of("first", "second", "third").forEach(value -> topic.sendKeyed("k", value));
    topic.awaitCompacted(2, "unused");
    TopicPositions stored = new TopicPositions(topic.id(), Map.of(0, 1L));
    KafkaTopic source = require(topic, "--kafka.bounded");

    flink.start(env -> note(source.read(env, stored))).awaitFinished();
    awaitRead("third");

    topic.compact(Duration.ofMillis(1));
    assertStops(flink.start(env -> note(source.read(env, stored))), "delete.retention.ms");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aHarmlessGapDoesNotHideALaterOne(@Partitions(1) Topic topic, Flink flink) {
    String savepoint = stopAfterOneKey(topic, flink, Duration.ofHours(1));
    List.of("replaced", "wait").forEach(value -> topic.sendKeyed("a", value));
    List.of("replaced", "replaced", "later").forEach(value -> topic.sendKeyed("b", value));
    topic.awaitCompacted(4, "unused");
    RunningJob slow = flink.job().restore(savepoint).start(reading(topic));
    awaitRead("wait");

    topic.compact(Duration.ofMillis(1));
    Instant overdue = Instant.now().plusSeconds(2);
    Await.until("the job to be too far behind", () -> Instant.now().isAfter(overdue));
    GO_ON.release();

    assertStops(slow, "delete.retention.ms", "offset 3");
    assertThat(READ).isEmpty();
  }

  @Test
  @Tag(Tags.FAULTS)
  void storedPositionsAreCheckedAlsoWhereAFirstRunWouldBegin(
      @Partitions(1) Topic topic, Flink flink) {
    topic.sendKeyed("k", "read");
    topic.removeBefore(0, 1);
    topic.compact(Duration.ofMillis(1));
    topic.sendKeyed("k", null);
    topic.awaitCompacted(1, "unused");
    topic.sendKeyed("other", "later");
    TopicPositions stored = new TopicPositions(topic.id(), Map.of(0, 1L));
    KafkaTopic source = require(topic);

    assertStops(flink.start(env -> note(source.read(env, stored))), "delete.retention.ms");
  }

  /** The account may not see that the topic is not compacted, and transactions leave gaps. */
  @Test
  @Tag(Tags.FAULTS)
  void messagesWithoutKeysShowThatNoTombstoneIsMissing(@Partitions(1) Topic topic, Flink flink) {
    topic.allowGuest(AclOperation.READ);
    topic.sendOldAfterAbort(Duration.ofDays(2), "old");
    TopicPositions stored = new TopicPositions(topic.id(), Map.of(0, 1L));
    KafkaTopic source = require(asGuest(topic));

    flink.start(env -> note(source.read(env, stored)));

    awaitRead("old");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aLoginThatKafkaNoLongerAcceptsStopsTheJob(@Partitions(1) Topic topic, Flink flink) {
    topic.allowGuest(AclOperation.READ);
    List<String> args = asGuest(topic);
    args.add("--kafka.properties.sasl.client.callback.handler.class=" + Login.class.getName());
    Login.revoked = false;
    topic.send("first");
    RunningJob job = flink.start(env -> note(require(args).read(env)));
    awaitRead("first");

    Login.revoked = true;
    flink.killTaskManager();

    assertThat(job.awaitFailure()).hasStackTraceContaining("does not accept this job's login");
  }

  /** In a job, such a request races with the poll, so the test above may not reach it. */
  @Test
  void aRefusedLoginIsAStopAlsoInARequestToTheAdminApi(Topic topic) {
    Properties client = new Properties();
    client.putAll(topic.server().guestProperties());
    client.put("bootstrap.servers", topic.server().saslBootstrapServers());
    client.put("sasl.client.callback.handler.class", Login.class.getName());
    Login.revoked = true;

    try (Brokers brokers = new Brokers(client)) {
      assertThatThrownBy(() -> brokers.describe(List.of(topic.name())))
          .isInstanceOf(Fatal.class)
          .hasMessageContaining("does not accept this job's login");
    }
  }

  /** The test broker's passwords are fixed, so it is the client's that changes. */
  public static final class Login extends SaslClientCallbackHandler {
    static volatile boolean revoked;

    @Override
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
      super.handle(callbacks);
      for (Callback callback : callbacks) {
        if (revoked && callback instanceof PasswordCallback password) {
          password.setPassword("outdated".toCharArray());
        }
      }
    }
  }

  private static List<String> asGuest(Topic topic) {
    List<String> args = new ArrayList<>(List.of("--kafka.topic=" + topic.name()));
    args.add("--kafka.bootstrap-servers=" + topic.server().saslBootstrapServers());
    topic
        .server()
        .guestProperties()
        .forEach((key, value) -> args.add("--kafka.properties." + key + "=" + value));
    return args;
  }

  private static String stopAfterOneKey(Topic topic, Flink flink, Duration deleteRetention) {
    topic.compact(deleteRetention);
    topic.sendKeyed("k", "first");
    RunningJob first = flink.start(reading(topic));
    awaitRead("first");
    return first.stopWithSavepoint();
  }

  @Test
  void anAccountNeedsReadAndNothingElse(@Partitions(1) Topic topic, Flink flink) {
    List<String> args = asGuest(topic);
    Flink.Wiring asGuest = env -> note(require(args).read(env));
    topic.allowGuest(AclOperation.DESCRIBE);

    assertThatThrownBy(() -> require(args))
        .isInstanceOf(Refusal.class)
        .hasMessageContainingAll("READ", topic.name());

    topic.allowGuest(AclOperation.READ);
    topic.send("first");
    RunningJob first = flink.start(asGuest);
    awaitRead("first");
    String savepoint = first.stopWithSavepoint();
    // After a resume, skipped offsets make the job ask for the topic's settings.
    topic.sendAborted("aborted", "aborted");
    topic.send("second");
    RunningJob second = flink.job().restore(savepoint).start(asGuest);
    awaitRead("second");

    topic.allowGuest(AclOperation.DESCRIBE);
    assertStops(second, "READ", topic.name());
  }

  @Test
  void aBrokerWithoutTopicIdsIsRefusedUnlessAccepted(@Partitions(1) Topic topic, Flink flink)
      throws IOException {
    try (OldBroker old = new OldBroker(topic.server())) {
      List<String> args =
          new ArrayList<>(
              List.of(
                  "--kafka.topic=" + topic.name(), "--kafka.bootstrap-servers=" + old.address()));
      assertThatThrownBy(() -> require(args))
          .isInstanceOf(Refusal.class)
          .hasMessageContaining("--kafka.accept-no-topic-id");

      args.add("--kafka.accept-no-topic-id");
      Flink.Wiring accepting = env -> note(require(args).read(env));
      topic.send("old 1", "old 2");
      RunningJob first = flink.start(accepting);
      awaitRead("old 1", "old 2");
      String savepoint = first.stopWithSavepoint();
      topic.recreate();
      topic.send("new");

      RunningJob stopped = flink.job().restore(savepoint).start(accepting);
      assertStops(stopped, "another topic", "without state");
      assertThat(ExceptionUtils.stringifyException(stopped.awaitFailure()))
          .doesNotContain("kafka.new-topic");

      RunningJob anew = flink.start(accepting);
      awaitRead("new");
      anew.cancel();
    }
  }

  private static DataStream<Message> stock(StreamExecutionEnvironment env, Topic topic) {
    KafkaSource<String> source =
        KafkaSource.<String>builder()
            .setBootstrapServers(topic.server().bootstrapServers())
            .setTopics(topic.name())
            .setValueOnlyDeserializer(new SimpleStringSchema())
            .build();
    return env.fromSource(source, WatermarkStrategy.noWatermarks(), "stock")
        .uid("kafka")
        .map(text -> new Message("", 0, 0, text.getBytes(UTF_8)));
  }

  private static void assertStops(RunningJob job, String... words) {
    Throwable failure = job.awaitFailure();
    for (String word : words) {
      assertThat(failure).hasStackTraceContaining(word);
    }
    assertThat(job.restarts()).isZero();
  }

  /** Waits for exactly these messages since the last call. */
  private static void awaitRead(String... messages) {
    Await.until("the messages", () -> READ.containsAll(List.of(messages)));
    assertThat(READ).containsExactlyInAnyOrder(messages);
    READ.clear();
  }

  private static Flink.Wiring reading(Topic topic, String... more) {
    return env -> note(require(topic, more).read(env));
  }

  private static void note(DataStream<Message> messages) {
    messages
        .map(
            message -> {
              if (message.value() == null) {
                return "tombstone";
              }
              String text = new String(message.value(), UTF_8);
              READ.add(text);
              if (text.equals("wait")) {
                GO_ON.acquire();
              }
              return text;
            })
        .uid("note")
        .sinkTo(new DiscardingSink<>())
        .uid("discard");
  }

  private static KafkaTopic require(Topic topic, String... more) {
    return require(List.of(topic.args(more)));
  }

  private static KafkaTopic require(List<String> args) {
    return KafkaTopic.require(new Command("test", "", KafkaOptions.ALL).parse(args));
  }
}
