package dev.flinkmysql.twopc;

import static dev.flinkmysql.twopc.BothProtocols.TABLES;
import static dev.flinkmysql.twopc.BothProtocols.XA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults in chosen windows. After each, no row is lost or duplicated and no branch is left. */
@FlinkMySqlTest
class RecoveryIT {
  private Scenario scenario;
  private Database db;
  private Flink flink;

  @BeforeEach
  void createTables(Database db, @Partitions(6) Topic topic, Flink flink, @TempDir Path gate) {
    this.scenario = new Scenario(db, topic, gate);
    this.db = db;
    this.flink = flink;
  }

  @Test
  void anotherTaskFailsDuringACheckpoint() throws IOException {
    RunningJob job = startWithCommittedRows(flink.job());
    long committed = db.count(XA);

    scenario.sendIntoHeldCheckpoint();
    TABLES.forEach(table -> assertThat(db.count(table)).isEqualTo(committed));
    scenario.gate.fail();

    job.awaitRestarts(1);
    scenario.finish(flink, job);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aCheckpointIsAborted() throws IOException {
    RunningJob job =
        startWithCommittedRows(
            flink
                .job()
                .set("execution.checkpointing.timeout", "2 s")
                .set("execution.checkpointing.tolerable-failed-checkpoints", "1000"));
    long failed = job.metric("numberOfFailedCheckpoints");

    scenario.sendIntoHeldCheckpoint();
    scenario.send(200);
    Await.until("two timeouts", () -> job.metric("numberOfFailedCheckpoints") >= failed + 2);
    scenario.gate.release();

    scenario.awaitStored();
    assertThat(job.restarts()).isZero();
    scenario.finish(flink, job);
  }

  /** The restart keeps what the savepoint holds, and the next commit discards it. */
  @Test
  void aSavepointIsFollowedByAFailure() {
    scenario.withoutPositions();
    RunningJob job = startWithCommittedRows(flink.job().manualCheckpoints());

    scenario.sendAndAwaitRead(job, 200);
    job.savepoint();
    assertThat(db.server().preparedBranches()).hasSize(2);
    flink.killTaskManager();

    job.awaitRestarts(1);
    scenario.finish(flink, job);
  }

  /** Flink restarts the failed region from the checkpoint, and the other commits the savepoint. */
  @Test
  void oneCommitterFailsDuringAStopWhileTheOtherWaits() throws SQLException {
    RunningJob job = scenario.withoutPositions().startInRegions(flink.job().manualCheckpoints());
    scenario.sendAndAwaitRead(job, 200);
    String checkpoint = job.checkpoint();
    scenario.awaitStored();
    scenario.sendAndAwaitRead(job, 200);
    long newestEpoch = db.query("SELECT MAX(epoch) FROM sink_writers").number();
    CompletableFuture<String> stop;

    try (Connection unused = scenario.blockCommits(0)) {
      try (Connection alsoUnused = scenario.blockCommits(1)) {
        stop = CompletableFuture.supplyAsync(job::stopWithSavepoint);
        Await.until("both committers to wait", () -> scenario.blockedCommits().size() == 2);
        failSecondTask();
        Await.until("the second task to fail", () -> job.restarts() > 0);
      }
      Query restarted = db.query("SELECT COUNT(*) FROM sink_writers WHERE epoch > ?", newestEpoch);
      Await.until("its writers to start again", () -> restarted.number() == 2);
      job.awaitRunning();
    }

    job.awaitFailure();
    String failure = stop.handle((path, e) -> ExceptionUtils.stringifyException(e)).join();
    Matcher savepoint = Pattern.compile("file:\\S+/savepoint-[-0-9a-f]+").matcher(failure);
    assertThat(savepoint.find()).as(failure).isTrue();
    assertThat(scenario.start(flink.job().restore(checkpoint)).awaitFailure())
        .hasStackTraceContaining("newer than the restored checkpoint");
    scenario.finish(flink, scenario.start(flink.job().restore(savepoint.group())));
  }

  /** An interrupted committer does not try again when its connection is cut. */
  private void failSecondTask() {
    Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().matches("Source: .*\\(2/2\\)#0"))
        .forEach(Thread::interrupt);
    scenario.blockedCommits().forEach(id -> db.execute("KILL " + id));
  }

  @Test
  @Tag(Tags.FAULTS)
  void theJobManagerFailsOverAfterPrepare() throws IOException {
    RunningJob job = startWithCommittedRows(flink.job());

    scenario.sendIntoHeldCheckpoint();
    flink.failOverJobManager(job);

    scenario.finish(flink, job);
  }

  enum Outage {
    CONNECTIONS_KILLED,
    MYSQL_CRASHED;

    void strike(Database db) {
      if (this == CONNECTIONS_KILLED) {
        assertThat(db.killJobConnections()).isPositive();
      } else {
        db.server().restart();
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag(Tags.FAULTS)
  void anOutageInMidBranch(Outage outage) {
    RunningJob job = startWithCommittedRows(flink.job().manualCheckpoints());

    scenario.sendIntoOpenBranches(job);
    outage.strike(db);

    scenario.finish(flink, job);
    assertThat(job.restarts()).isPositive();
  }

  /** The writer still holds all rows of such a branch, so it begins the branch again. */
  @Test
  @Tag(Tags.FAULTS)
  void anOutageInTheFirstBatchOfABranchNeedsNoRestart() throws SQLException {
    RunningJob job = startWithCommittedRows(flink.job().manualCheckpoints());

    try (Connection blocker = db.connect()) {
      Sql.execute(blocker, "LOCK TABLES " + XA + " WRITE");
      scenario.send(Scenario.ENOUGH_TO_OPEN_BRANCHES);
      Await.until("two open branches", () -> scenario.openBranches() == 2);
      Outage.CONNECTIONS_KILLED.strike(db);
    }

    scenario.finish(flink, job);
    assertThat(job.restarts()).isZero();
  }

  @Test
  void mySqlCrashesAfterPrepare() throws IOException {
    outageAfterPrepare(Outage.MYSQL_CRASHED);
  }

  @Test
  @Tag(Tags.FAULTS)
  void connectionsAreKilledAfterPrepare() throws IOException {
    outageAfterPrepare(Outage.CONNECTIONS_KILLED);
  }

  private void outageAfterPrepare(Outage outage) throws IOException {
    RunningJob job = startWithCommittedRows(flink.job());

    scenario.sendIntoHeldCheckpoint();
    outage.strike(db);
    assertThat(db.server().preparedBranches()).isNotEmpty();
    scenario.gate.release();

    scenario.finish(flink, job);
  }

  @Test
  void oneSubtaskRestartsWhileTheOtherKeepsItsPreparedBranch() {
    RunningJob job = scenario.startInRegions(flink.job().manualCheckpoints());
    scenario.sendAndAwaitRead(job, 200);
    job.savepoint();
    scenario.send(Scenario.ENOUGH_TO_OPEN_BRANCHES);
    Await.until(
        "the messages",
        () -> job.metric("numRecordsSend") == 2 * (200 + Scenario.ENOUGH_TO_OPEN_BRANCHES));
    Query otherEpoch =
        db.query("SELECT epoch FROM sink_writers WHERE sink = ? AND subtask = 1", XA);
    long before = otherEpoch.number();

    db.execute(
        "KILL "
            + db.query("SELECT IS_USED_LOCK(?)", new SinkId(XA, db.name()).writingLock(0).name())
                .number());

    scenario.finish(flink, job);
    assertThat(job.restarts()).isPositive();
    assertThat(otherEpoch.number()).isEqualTo(before);
  }

  @Test
  @Tag(Tags.FAULTS)
  void kafkaRestarts() {
    RunningJob job = startWithCommittedRows(flink.job());

    scenario.send(2_000);
    scenario.restartKafka();

    scenario.finish(flink, job);
  }

  @Test
  @Tag(Tags.FAULTS)
  void connectionsAndOpenBranchesIdlePastWaitTimeout() {
    db.setGlobal("wait_timeout", 1);
    RunningJob job = startWithCommittedRows(flink.job().manualCheckpoints());

    scenario.sendIntoOpenBranches(job);
    // The four writers' sessions stay, and the committers' go.
    Await.until("idle sessions to be closed", () -> db.jobConnections() == 4);
    Query shortestIdle =
        db.query(
            "SELECT MIN(time) FROM information_schema.processlist WHERE user = ?", db.username());
    Await.until("the branches to be idle", () -> shortestIdle.number() > 2);

    scenario.finish(flink, job);
    assertThat(job.restarts()).isZero();
  }

  /** The savepoint holds branches to commit, and both subtasks have prepared more after it. */
  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  @Tag(Tags.FAULTS)
  void rescaleFromTwoTo(int parallelism) {
    RunningJob first = startWithCommittedRows(flink.job().manualCheckpoints());
    scenario.sendAndAwaitRead(first, 200);
    String savepoint = first.savepoint();
    scenario.sendAndAwaitRead(first, 200);
    first.savepoint();
    first.cancel();
    assertThat(db.server().preparedBranches()).hasSize(4);

    scenario.finish(flink, scenario.start(flink.job().restore(savepoint).parallelism(parallelism)));
  }

  /** By checkpoint ids alone, the abandoned run's branches would seem to be in the savepoint. */
  @Test
  @Tag(Tags.FAULTS)
  void aWiderRunFromAnOlderCheckpointIsAbandoned() {
    RunningJob first = startWithCommittedRows(flink.job().manualCheckpoints());
    String older = first.checkpoint();
    String savepoint = first.savepoint();
    first.cancel();
    RunningJob abandoned =
        scenario.start(flink.job().restore(older).parallelism(3).manualCheckpoints());
    scenario.sendAndAwaitRead(abandoned, 200);
    abandoned.savepoint();
    abandoned.cancel();
    assertThat(db.server().preparedBranches()).hasSize(3);

    scenario.finish(flink, scenario.start(flink.job().restore(savepoint).parallelism(3)));
  }

  @Test
  void anOldWriterWakesAfterTheRestore() {
    RunningJob old = startWithCommittedRows(flink.job().manualCheckpoints());
    String checkpoint = old.checkpoint();
    scenario.sendIntoOpenBranches(old);

    RunningJob restored = scenario.start(flink.job().restore(checkpoint).manualCheckpoints());
    restored.awaitRunning();
    scenario.send(Scenario.ENOUGH_TO_OPEN_BRANCHES);

    assertThat(old.awaitFailure()).hasStackTraceContaining("Another run has taken over");
    scenario.finish(flink, restored);
    assertThat(restored.restarts()).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void otherPeoplesBranchesAreLeftAlone(@TempDir Path gate) {
    try (Database otherDb = Database.create();
        Topic otherTopic = Topic.create(2)) {
      Scenario other = new Scenario(otherDb, otherTopic, gate);
      RunningJob sameSinkNames = other.start(flink.job().manualCheckpoints());
      other.sendAndAwaitRead(sameSinkNames, 200);
      sameSinkNames.savepoint();
      db.execute(
          "CREATE TABLE theirs (id INT)",
          "XA START 'stranger'; INSERT INTO theirs VALUES (1); XA END 'stranger'; XA PREPARE 'stranger'");
      List<String> theirs = db.server().preparedBranches();

      RunningJob job = startWithCommittedRows(flink.job());

      assertThat(db.server().preparedBranches()).hasSize(3).hasSameElementsAs(theirs);
      db.execute("XA COMMIT 'stranger'");
      other.finish(flink, sameSinkNames);
      scenario.finish(flink, job);
    }
  }

  /** With one slot, the subtasks run one after another. */
  @Test
  void batchModeCommitsWithoutCheckpoints() {
    scenario.withoutPositions().send(500);
    Configuration oneSlot = Configuration.fromMap(Map.of("taskmanager.numberOfTaskSlots", "1"));

    try (Flink small = Flink.create(oneSlot)) {
      Flink.JobBuilder batch =
          small
              .job()
              .withoutTestDefaults()
              .set("execution.runtime-mode", "BATCH")
              .set("execution.batch.adaptive.auto-parallelism.enabled", "false");
      scenario.start(batch, "--kafka.bounded").awaitFinished();
    }

    scenario.assertSettled();
  }

  private RunningJob startWithCommittedRows(Flink.JobBuilder settings) {
    RunningJob job = scenario.start(settings);
    scenario.sendAndAwaitRead(job, 200);
    job.checkpoint();
    scenario.awaitStored();
    return job;
  }
}
