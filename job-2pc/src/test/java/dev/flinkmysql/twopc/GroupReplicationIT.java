package dev.flinkmysql.twopc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.RowMapping;
import dev.flinkmysql.twopc.sink.Target;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A group of one member, whose limit on a transaction is so low that a small backlog exceeds it.
 */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class GroupReplicationIT {
  private static final String LIMIT = "group_replication_transaction_size_limit";

  @Test
  void aBacklogIsSplitAndABatchThatIsTooLargeNamesTheVariable(Flink flink) {
    try (MySqlServer server = MySqlServer.startGroupOfOne();
        Topic topic = Topic.create(1)) {
      Database db = server.createDatabase().grant(Scenario.PRIVILEGES);
      db.execute(
          "CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9) UNIQUE, email VARCHAR(9))",
          "SET GLOBAL " + LIMIT + " = 300000");
      topic.send(50_000, i -> "u" + i);
      RunningJob job = start(db, topic, flink.job().manualCheckpoints());
      OneTable.awaitRead(job, 50_000);
      String checkpoint = job.checkpoint();

      assertThat(job.awaitFailure()).hasMessageContaining("Raise " + LIMIT);

      // This is enough for one batch of 10,000 rows, and not for all five.
      db.execute("SET GLOBAL " + LIMIT + " = 700000");
      start(db, topic, flink.job().restore(checkpoint)).stopWithSavepoint();
      assertThat(db.count("users")).isEqualTo(50_000);
    }
  }

  private static RunningJob start(Database db, Topic topic, Flink.JobBuilder settings) {
    KafkaTopic kafka =
        KafkaTopic.require(ExactlyOnceJob.JOB.command().parse(List.of(topic.args())));
    Target target =
        Target.require(
            MySql.of(db.url(), db.username(), db.password()), "users", List.of("name", "email"));
    RowMapping<Message> mapping =
        user -> new Object[] {new String(user.value(), UTF_8), "xxxxxxxxx"};
    return settings
        .parallelism(1)
        .start(
            env ->
                MySqlSink.builder("users", target, mapping)
                    .changes(List.of("name"), null)
                    .attachTo(kafka.read(env)));
  }
}
