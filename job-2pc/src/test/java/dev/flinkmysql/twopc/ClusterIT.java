package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import org.junit.jupiter.api.Test;

/** The packaged jar, submitted by Flink's client to a JobManager and TaskManagers in other JVMs. */
@FlinkMySqlTest
class ClusterIT {
  private static final int MESSAGES = 20_000;

  @Test
  void staysExactThroughAKilledTaskManagerAndLeavesNothingBehind(
      Database db, @Partitions(2) Topic topic) {
    try (FlinkCluster cluster = FlinkCluster.start()) {
      killATaskManagerInMidRun(cluster, db, topic);
    }
  }

  static void killATaskManagerInMidRun(FlinkCluster cluster, Database db, Topic topic) {
    Scenario.grant(db).execute("CREATE TABLE t (id INT)");
    Query counts = db.query("SELECT COUNT(*), COUNT(DISTINCT id) FROM t");
    RunningJob job = cluster.submit(db.args(topic.args("--target.table", "t")));
    topic.send(MESSAGES, i -> "{\"id\": " + i + "}");
    Await.until("the first rows", () -> db.count("t") > 0);

    topic.send(MESSAGES, i -> "{\"id\": " + (MESSAGES + i) + "}");
    cluster.killTaskManager();
    job.awaitRestarts(1);

    assertThat(counts).eventuallyHasRows(row(2 * MESSAGES, 2 * MESSAGES));
    job.awaitCheckpoint();
    job.awaitCheckpoint();
    job.cancel();
    assertThat(counts).hasRows(row(2 * MESSAGES, 2 * MESSAGES));
    assertThat(db.server().preparedBranches()).isEmpty();
    Await.until("the job's connections to close", () -> db.jobConnections() == 0);
    cluster.awaitNoJobThreads();
  }
}
