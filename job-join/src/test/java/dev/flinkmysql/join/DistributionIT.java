package dev.flinkmysql.join;

import static dev.flinkmysql.join.Scenario.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.join.JoinOptions.Api;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The packaged jar on a real Flink distribution. */
@FlinkMySqlTest
@Tag(Tags.DIST)
class DistributionIT {
  @Test
  void theJobRunsInApplicationMode(Database db, Topic topic) {
    Scenario scenario = Scenario.create(db, topic);
    scenario.sendNumbered(0, 100);
    try (FlinkCluster cluster = FlinkCluster.startApplication(scenario.args(Api.SQL))) {
      cluster.job().awaitCheckpoint();

      assertThat(scenario.rows()).eventuallyHasRows(numbered(100));
    }
  }

  @Test
  void theConnectorWorksFromFlinksSqlClientWithOnlyOurJar(Database db) {
    db.execute(Scenario.USERS, "INSERT INTO user_data_for_join VALUES (2, 'José', 41, 'm')")
        .grant("SELECT");
    String script =
        """
        SET 'sql-client.execution.result-mode' = 'tableau';
        SET 'table.exec.async-lookup.buffer-capacity' = '2000';
        CREATE TABLE users (id BIGINT, user_name STRING, age INT) WITH (
          'connector' = 'mysql-lookup', 'url' = '%s', 'table-name' = 'user_data_for_join',
          'username' = '%s', 'password' = '%s');
        SELECT c.name, u.age
        FROM (SELECT *, PROCTIME() AS t FROM (VALUES ('JOSE'), ('nobody')) AS v (name)) AS c
        LEFT JOIN users FOR SYSTEM_TIME AS OF c.t AS u ON u.user_name = c.name;
        """
            .formatted(db.url(), db.username(), db.password());
    try (FlinkCluster cluster = FlinkCluster.startDistribution();
        ChildProcess client = cluster.sqlClient(script)) {
      assertThat(client.awaitSuccess().stdout())
          .containsPattern("JOSE \\| +41 \\|")
          .containsPattern("nobody \\| +<NULL> \\|");
    }
  }
}
