package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The packaged jar, in processes that have nothing else but Flink. */
@FlinkMySqlTest
class ClusterIT {
  @Test
  void aTaskManagerIsKilledInMidRoundAndACancelLeavesNothingBehind(Database db)
      throws SQLException {
    Scenario scenario = Scenario.create(db).addUsers(1, 10_000);
    db.grant("TRIGGER").execute("CREATE TABLE user_copy LIKE user");
    try (FlinkCluster cluster = FlinkCluster.start();
        Connection blocker = scenario.uncommitted("INSERT INTO user_copy (id) VALUES (5000)")) {
      RunningJob job = cluster.submit(scenario.mirrorArgs("--chunk.rows=100", "--interval=1 h"));
      Await.until("the blocked chunk", () -> db.count("user_copy") > 4_000);
      cluster.killTaskManager();
      blocker.rollback();

      job.awaitRestarts(1);
      Await.until("the round", () -> scenario.ledger("round").text().equals("1"));
      assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));

      job.cancel();
      cluster.awaitNoJobThreads();
      Await.until("the job's connections to close", () -> db.jobConnections() == 0);
    }
  }

  @Test
  @Tag(Tags.DIST)
  void theMirrorRunsOnADistributionsSessionCluster(Database db) {
    Scenario scenario = Scenario.create(db).addUsers(1, 100);
    try (FlinkCluster cluster = FlinkCluster.startDistribution()) {
      cluster.run(scenario.mirrorArgs("--rounds=1")).awaitSuccess();

      assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
    }
  }

  @Test
  @Tag(Tags.DIST)
  void theAnalysisRunsInApplicationMode(Database db) {
    Scenario scenario = Scenario.create(db).addUsers(1, 100);
    try (FlinkCluster cluster = FlinkCluster.startApplication(scenario.analysisArgs())) {
      cluster.job().awaitCheckpoint();

      assertThat(scenario.userStats()).eventuallyEquals(scenario.expectedUserStats());
    }
  }
}
