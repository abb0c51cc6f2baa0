package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobStatus;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** MySQL alone says where the topic goes on. A counter shows each message lost or repeated. */
@FlinkMySqlTest
class PositionsIT {
  private static final String ONE = "{\"k\": 1, \"n\": 1}";

  @TempDir Path state;
  private Database db;
  private Topic topic;
  private Flink flink;
  private OneTable counter;

  @BeforeEach
  void createCounter(Database db, @Partitions(2) Topic topic, Flink flink) {
    this.db = db;
    this.topic = topic;
    this.flink = flink;
    counter =
        OneTable.create(
            db,
            topic,
            flink,
            "k INT PRIMARY KEY, n INT",
            "--sink.mode=upsert",
            "--sink.counters=n");
  }

  @Test
  void aStartWithoutStateGoesOnAfterTheLastCommit() {
    RunningJob first = counter.start(flink.job().manualCheckpoints());
    send(100);
    OneTable.awaitRead(first, 100);
    first.checkpoint();
    awaitCount(100);
    send(50);
    OneTable.awaitRead(first, 150);
    first.savepoint();
    first.cancel();
    assertThat(db.count("sink_staging")).isPositive();

    counter.runToTheEnd("-Dparallelism.default=3");

    assertCount(150);
    assertThat(db.count("sink_staging")).isZero();
    assertThat(db.query("SELECT kafka_partition, next_offset FROM sink_positions"))
        .hasRows(row(0, 75), row(1, 75));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStartWithoutStateStopsWhereCompactionMayHaveDroppedATombstone(
      Topic shared, @Partitions(1) Topic keyed) {
    OneTable job = new OneTable(db, keyed, flink, counter.options());
    keyed.compact(Duration.ofSeconds(1));
    keyed.sendKeyed("a", ONE);
    job.runToTheEnd();
    keyed.sendKeyed("a", null);
    keyed.awaitCompacted(1, "unused");
    keyed.sendKeyed("b", ONE);

    assertThat(job.start("--kafka.bounded").awaitFailure())
        .hasStackTraceContaining("delete.retention.ms")
        .hasStackTraceContaining("--kafka.skip-missing");
    assertCount(1);

    job.runToTheEnd("--kafka.skip-missing");
    job.runToTheEnd();
    assertCount(2);
  }

  /** Only a checkpoint says since when the job has been behind. */
  @Test
  @Tag(Tags.FAULTS)
  void binRunPrefersItsCheckpointOnACompactedTopic(Topic shared, @Partitions(1) Topic keyed) {
    OneTable job = new OneTable(db, keyed, flink, counter.options());
    keyed.compact(Duration.ofHours(1));
    keyed.sendKeyed("a", ONE);
    try (ChildProcess run = job.startEmbedded(state)) {
      awaitCount(1);
      run.interrupt();
    }
    List.of(ONE, ONE, ONE).forEach(message -> keyed.sendKeyed("a", message));
    keyed.awaitCompacted(2, "unused");

    try (ChildProcess run = job.startEmbedded(state)) {
      run.await("the last message", () -> db.query("SELECT n FROM t").number() == 2);
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void binRunLeavesAnOutdatedCheckpointAsideOnACompactedTopic(
      Topic shared, @Partitions(1) Topic keyed, @TempDir Path otherState) throws SQLException {
    OneTable job = new OneTable(db, keyed, flink, counter.options());
    keyed.compact(Duration.ofHours(1));
    runUntilKilled(job, state, 1);
    Backup backup = Backup.of(db);
    runUntilKilled(job, otherState, 2);

    // The checkpoint is older than MySQL.
    assertThat(runUntilKilled(job, state, 3)).contains("Resuming from");

    // The checkpoint is newer than MySQL.
    backup.restore();
    assertThat(runUntilKilled(job, state, 4)).contains("Resuming from");
  }

  /** Sends the message with this number, and returns the job's output once it is counted. */
  private String runUntilKilled(OneTable job, Path folder, int number) {
    job.topic().sendKeyed("key " + number, ONE);
    try (ChildProcess run = job.startEmbedded(folder)) {
      run.await(
          "the position",
          () ->
              db.count("t") > 0
                  && db.query("SELECT MAX(next_offset) FROM sink_positions").number() == number);
      run.kill();
      assertCount(number);
      return run.output();
    }
  }

  /** Under the default name, which holds the topic, Flink itself rejects the sink's state. */
  @Test
  @Tag(Tags.FAULTS)
  void theSavepointOfAnotherTopicIsRefused(Topic shared, Topic other) {
    send(10);
    RunningJob first = counter.start("--sink.name=same");
    awaitCount(10);
    String savepoint = first.stopWithSavepoint();
    other.send(ONE);
    OneTable moved = new OneTable(db, other, flink, counter.options());

    assertThat(moved.start(flink.job().restore(savepoint), "--sink.name=same").awaitFailure())
        .hasStackTraceContaining("state is from the topic '" + topic.name());
    assertCount(10);

    String accept = "--kafka.new-topic " + other.id();
    assertThatThrownBy(() -> moved.start("--sink.name=same")).hasMessageContaining(accept);
    moved.runToTheEnd("--sink.name=same", accept.replace(' ', '='));
    assertCount(11);
  }

  @Test
  void aBoundedJobRunsAgainAsCronWouldRunIt() {
    send(100);
    counter.runToTheEnd();
    counter.runToTheEnd();
    assertCount(100);

    topic.addPartition();
    send(30);
    counter.runToTheEnd();

    assertCount(130);
  }

  @Test
  void binRunGoesOnByItselfAfterAFailoverAndARestoredBackup() throws SQLException {
    Backup backup;
    send(100);
    try (ChildProcess job = counter.startEmbedded(state)) {
      awaitCount(100);
      backup = Backup.of(db);
      send(100);
      awaitCount(200);

      backup.restore();

      job.awaitLine("Starting again from the positions in MySQL");
      send(100);
      awaitCount(300);
      job.interrupt();
    }
    backup.restore();
    assertCount(100);

    try (ChildProcess job = counter.startEmbedded(state)) {
      send(100);
      awaitCount(400);
      job.interrupt();
    }
    assertCount(400);
  }

  /** A start reads sink_topics, and the running job does not. */
  @Test
  @Tag(Tags.FAULTS)
  void binRunWaitsOutAnOutageThatStrikesAsItStartsAgain() throws SQLException {
    send(100);
    try (ChildProcess job = counter.startEmbedded(state)) {
      awaitCount(100);
      Backup backup = Backup.of(db);
      backup.tables().remove("sink_topics");
      send(100);
      awaitCount(200);

      try (Connection blocker = db.connect()) {
        Sql.execute(blocker, "LOCK TABLES sink_topics WRITE");
        backup.restore();
        job.awaitLine("Starting again from the positions in MySQL");
        int before = job.output().length();
        job.await(
            "the start to be tried again",
            () -> {
              db.killJobConnections();
              return job.output().substring(before).contains("Retrying.");
            });
      }

      send(100);
      awaitCount(300);
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void binRunGoesOnByItselfFromOldStateAndFromNone(@TempDir Path emptyState) {
    int sent = 0;
    for (Path folder : List.of(state, emptyState, state)) {
      try (ChildProcess job = counter.startEmbedded(folder)) {
        send(100);
        sent += 100;
        awaitCount(sent);
        job.interrupt();
      }
      assertCount(sent);
    }
  }

  @Test
  void onAClusterStateThatDisagreesWithMySqlStopsTheJob() throws SQLException {
    send(100);
    RunningJob first = counter.start();
    awaitCount(100);
    String older = first.savepoint();
    Backup backup = Backup.of(db);
    send(100);
    awaitCount(200);
    String newer = first.stopWithSavepoint();

    assertThat(counter.start(flink.job().restore(older)).awaitFailure())
        .hasMessageContainingAll("newer than the restored", "Start the job without state");
    assertCount(200);
    backup.restore();
    assertThat(counter.start(flink.job().restore(newer)).awaitFailure())
        .hasMessageContainingAll("gone back in time", "Start the job without state");
    assertCount(100);

    counter.runToTheEnd();
    assertCount(200);
  }

  /** The committer deletes its older marker after each commit, here on the new primary. */
  @Test
  @Tag(Tags.FAULTS)
  void aFailoverJustAfterACommitLeavesTheOlderMarker() throws SQLException {
    RunningJob job = counter.start(flink.job().manualCheckpoints().parallelism(1));
    send(100);
    OneTable.awaitRead(job, 100);
    job.checkpoint();
    awaitCount(100);
    Backup backup = Backup.of(db);
    send(100);
    OneTable.awaitRead(job, 200);
    try (Connection blocker = db.connect()) {
      blocker.setAutoCommit(false);
      Sql.execute(blocker, "SET SESSION transaction_isolation = 'READ-COMMITTED'");
      Sql.execute(blocker, "SELECT * FROM sink_markers FOR UPDATE");
      job.checkpoint();
      awaitCount(200);
      backup.restore(blocker);
    }
    var unusedAsTheJobFails = CompletableFuture.runAsync(job::checkpoint);
    assertThat(job.awaitFailure()).hasMessageContaining("gone back in time");

    counter.runToTheEnd();

    assertCount(200);
  }

  /**
   * The replica has the new subtask's batch, and lacks the restored commit that comes before it.
   */
  @Test
  @Tag(Tags.FAULTS)
  void aFailoverJustAfterARescaleSkipsNoMessage() throws SQLException {
    RunningJob narrow = counter.start(flink.job().manualCheckpoints().parallelism(1));
    send(100);
    OneTable.awaitRead(narrow, 100);
    String savepoint = narrow.savepoint();
    narrow.cancel();
    send(24_000);
    SinkId sink = new SinkId(topic.name() + ">t", db.name());

    try (Connection blocker = db.connect()) {
      sink.committingLock(0).await(blocker);
      RunningJob wide = counter.start(flink.job().restore(savepoint).manualCheckpoints());
      assertThat(db.query("SELECT DISTINCT subtask FROM sink_staging"))
          .eventuallyHasRows(row(0), row(1));
      Backup lagging = Backup.of(db);
      NamedLock.releaseAll(blocker);
      OneTable.awaitRead(wide, 24_000);
      sink.committingLock(0).await(blocker);
      sink.committingLock(1).await(blocker);
      wide.checkpoint();
      lagging.restore();
      sink.committingLock(1).release(blocker);
      Await.until("its commit to fail", () -> wide.status() != JobStatus.RUNNING);
      NamedLock.releaseAll(blocker);
      assertThat(wide.awaitFailure()).hasMessageContaining("gone back in time");
    }
    counter.runToTheEnd();

    assertCount(24_100);
  }

  /** The second job learns its positions, and the first commits more before the second starts. */
  @Test
  @Tag(Tags.FAULTS)
  void positionsThatMoveOnBeforeTheStartAreNotWrittenTwice() {
    send(100);
    RunningJob first = counter.start();
    awaitCount(100);

    RunningJob second =
        flink.start(
            env -> {
              ExactlyOnceJob.JOB.define(env, List.of(counter.args()));
              send(100);
              awaitCount(200);
              first.cancel();
            });

    assertThat(second.awaitFailure()).hasMessageContaining("Start the job without state");
    assertCount(200);
  }

  @Test
  void messagesThatKafkaHasRemovedAreCountedAndSkippedOnlyOnRequest() throws SQLException {
    send(100);
    counter.runToTheEnd();
    Backup backup = Backup.of(db);
    send(100);
    counter.runToTheEnd();
    backup.restore();
    topic.removeBefore(1, 80);

    assertThatThrownBy(counter::runToTheEnd)
        .isInstanceOf(Refusal.class)
        .hasMessageContainingAll("30 messages of partition 1", "--kafka.skip-missing");
    counter.runToTheEnd("--kafka.skip-missing");
    assertCount(170);

    send(10);
    counter.runToTheEnd();
    assertCount(180);
  }

  /** Positions past the end stand for brokers that lost their newest messages. */
  @Test
  @Tag(Tags.FAULTS)
  void offsetsThatKafkaUsesAgainAreReadOnlyOnRequest() {
    send(100);
    counter.runToTheEnd();
    db.execute("UPDATE sink_positions SET next_offset = next_offset + 20");

    assertThatThrownBy(counter::runToTheEnd).hasMessageContaining("Kafka has lost messages");
    counter.runToTheEnd("--kafka.skip-missing");
    send(10);
    counter.runToTheEnd();

    assertCount(110);
  }

  @Test
  @Tag(Tags.FAULTS)
  void binRunLeavesItsStateAsideToReadOffsetsThatKafkaUsesAgain() {
    send(100);
    try (ChildProcess job = counter.startEmbedded(state)) {
      awaitCount(100);
      job.interrupt();
    }
    db.execute("UPDATE sink_positions SET next_offset = next_offset + 20");

    try (ChildProcess job = counter.startEmbedded(state, "--kafka.skip-missing")) {
      assertThat(db.query("SELECT DISTINCT next_offset FROM sink_positions"))
          .eventuallyHasRows(row(50));
      send(10);
      awaitCount(110);
      assertThat(job.output()).doesNotContain("Resuming from");
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aNewTopicThatWasTakenUpWithStateNeedsNoneAfterwards() {
    send(100);
    RunningJob first = counter.start();
    awaitCount(100);
    String savepoint = first.stopWithSavepoint();
    topic.recreate();
    topic.sendTo(0, ONE);
    RunningJob second =
        counter.start(flink.job().restore(savepoint), "--kafka.new-topic=" + topic.id());
    awaitCount(101);
    second.stopWithSavepoint();

    topic.sendTo(1, ONE);
    counter.runToTheEnd();
    assertCount(102);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRunThatIsReplacedInTheMiddleOfACommitDoesNotTakeItsStateForOutdated() throws SQLException {
    RunningJob first = counter.start(flink.job().manualCheckpoints().parallelism(1));
    send(100);
    OneTable.awaitRead(first, 100);
    try (Connection blocker = db.connect()) {
      Sql.execute(blocker, "LOCK TABLES t READ");
      first.checkpoint();
      // What the writer of another run does first.
      db.execute("UPDATE sink_writers SET epoch = epoch + 1", "DELETE FROM sink_staging");
    }
    assertThat(first.awaitFailure()).hasMessageContaining("Another run has taken over");
  }

  @Test
  void aRecreatedTopicIsReadOnlyOnRequest() {
    send(100);
    counter.runToTheEnd();
    topic.recreate();
    send(300);

    assertThatThrownBy(counter::runToTheEnd)
        .isInstanceOf(Refusal.class)
        .hasMessageContainingAll("another topic", "--kafka.new-topic " + topic.id());
    counter.runToTheEnd("--kafka.new-topic=" + topic.id());
    assertCount(400);

    send(10);
    counter.runToTheEnd();
    assertCount(410);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTopicThatIsRecreatedUnderBinRunStopsItAndTheNamedOptionGoesOn() {
    send(100);
    try (ChildProcess job = counter.startEmbedded(state)) {
      awaitCount(100);
      topic.recreate();
      send(300);

      assertThat(job.awaitExit()).isOne();
      assertThat(job.stderr()).containsPattern("another topic|was deleted");
    }
    assertCount(100);

    try (ChildProcess job = counter.startEmbedded(state, "--kafka.new-topic=" + topic.id())) {
      awaitCount(400);
      job.interrupt();
    }
    topic.addPartition();
    counter.runToTheEnd();
    assertCount(400);
  }

  @Test
  @Tag(Tags.FAULTS)
  void kafkaStartCountsOnlyInTheFirstRun() {
    send(100);
    counter.runToTheEnd("--kafka.start=latest");
    assertThat(db.count("t")).isZero();

    send(10);
    counter.runToTheEnd("--kafka.start=latest");
    send(10);
    counter.runToTheEnd("--kafka.start=earliest");

    assertCount(20);
  }

  /** As when a dump from before the sink kept positions is loaded over newer tables. */
  @Test
  @Tag(Tags.FAULTS)
  void positionsThatAreNewerThanTheOtherTablesAreRefused() throws SQLException {
    send(100);
    counter.runToTheEnd();
    Backup backup = Backup.of(db);
    backup.tables().remove("sink_positions");
    send(100);
    counter.runToTheEnd();
    backup.restore();

    assertThatThrownBy(counter::runToTheEnd).hasMessageContaining("only some of its tables");
  }

  @Test
  @Tag(Tags.FAULTS)
  void theConsumerGroupShowsProgressAndNeverDecidesTheStart() {
    send(100);
    RunningJob job = counter.start("--sink.name=totals");
    Await.until("the group's offsets", () -> topic.committed("flink-mysql.2pc-totals") == 100);
    job.stopWithSavepoint();

    counter.runToTheEnd("--sink.name=other", "--kafka.properties.group.id=flink-mysql.2pc-totals");

    assertCount(200);
  }

  private void send(int count) {
    topic.send(count, i -> ONE);
  }

  private void awaitCount(int expected) {
    assertThat(db.query("SELECT n FROM t")).eventuallyHasRows(row(expected));
  }

  private void assertCount(int expected) {
    assertThat(db.query("SELECT n FROM t")).hasRows(row(expected));
  }
}
