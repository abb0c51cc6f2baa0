package dev.flinkmysql.twopc;

import static dev.flinkmysql.twopc.BothProtocols.WRITE_AHEAD;
import static dev.flinkmysql.twopc.BothProtocols.XA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.nio.file.Path;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Where exactly once is impossible, the job ends at once, says why, and changes nothing. */
@FlinkMySqlTest
class LoudFailureIT {
  private Scenario scenario;
  private Database db;
  private Flink flink;
  private RunningJob first;

  @BeforeEach
  void commitSomeRows(Database db, @Partitions(2) Topic topic, Flink flink, @TempDir Path gate) {
    this.scenario = new Scenario(db, topic, gate);
    this.db = db;
    this.flink = flink;
    first = scenario.start(flink.job().manualCheckpoints());
    scenario.sendAndAwaitRead(first, 100);
    first.checkpoint();
    scenario.awaitStored();
  }

  @Test
  void aCheckpointedBranchWasRolledBackByHand() {
    String savepoint = stopWithUncommittedRows();
    db.execute("XA ROLLBACK " + db.server().preparedBranches().get(0));

    String message = failureOf(flink.job().restore(savepoint));

    assertThat(message).contains("it was rolled back", "Up to 50 records", "none is duplicated");
    // The statement in the message lets the job go on without those records.
    db.execute(message.substring(message.indexOf("INSERT INTO")));
    scenario.start(flink.job().restore(savepoint)).stopWithSavepoint();
    assertThat(
            db.count(XA)
                + db.query("SELECT COUNT(*) FROM dead_letters WHERE writer = ?", XA).number())
        .isEqualTo(150);
    assertThat(db.count(WRITE_AHEAD)).isEqualTo(198);
  }

  @Test
  @Tag(Tags.FAULTS)
  void checkpointedBatchesWereDeletedByHand() {
    String savepoint = stopWithUncommittedRows();
    db.execute("DELETE FROM sink_staging");

    assertThat(failureOf(flink.job().restore(savepoint))).contains("deleted from sink_staging");
  }

  @Test
  void aRestoreIsOlderThanWhatIsCommitted() {
    String old = first.savepoint();
    scenario.sendAndAwaitRead(first, 100);
    first.checkpoint();
    scenario.awaitStored();
    String newest = stopWithUncommittedRows();

    assertThat(failureOf(flink.job().restore(old))).contains("newer than the restored checkpoint");

    scenario.finish(flink, scenario.start(flink.job().restore(newest)));
  }

  /** The second run's checkpoint has the same id as the first run's savepoint, but is later. */
  @Test
  void aRestoreIsOlderThanACheckpointWithTheSameId() {
    String checkpoint = first.latestCheckpoint();
    String savepoint = first.savepoint();
    first.cancel();
    RunningJob second = scenario.start(flink.job().restore(checkpoint).manualCheckpoints());
    scenario.sendAndAwaitRead(second, 100);
    second.checkpoint();
    scenario.awaitStored();
    second.cancel();

    assertThat(failureOf(flink.job().restore(savepoint))).contains("newer than the restored");
    scenario.assertSettled();
  }

  @Test
  void aStartWithoutStateIsRefusedAndSparesTheRunningJob() {
    assertThatThrownBy(() -> scenario.start(flink.job()))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("has already committed rows");
    // Under high availability only the writers can tell.
    assertThat(failureOf(flink.job().set("high-availability.type", "zookeeper")))
        .contains("has already committed rows");

    scenario.finish(flink, first);
    assertThat(first.restarts()).isZero();
  }

  private String stopWithUncommittedRows() {
    scenario.sendAndAwaitRead(first, 100);
    String savepoint = first.savepoint();
    first.cancel();
    return savepoint;
  }

  private String failureOf(Flink.JobBuilder settings) {
    RunningJob job = scenario.start(settings);
    Throwable failure = job.awaitFailure();
    assertThat(job.restarts()).isZero();
    assertThat(flink.taskManagerIsAlive()).isTrue();
    return ExceptionUtils.findThrowable(failure, Fatal.class).orElseThrow().getMessage();
  }
}
