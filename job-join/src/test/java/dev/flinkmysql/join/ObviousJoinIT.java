package dev.flinkmysql.join;

import static dev.flinkmysql.join.Scenario.click;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The program that tutorials show: a regular LEFT JOIN into a table keyed by user id. */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class ObviousJoinIT {
  @Test
  void freezesUsersOverwritesClicksAndLoopsOnAnUnknownUser(
      Database db, @Partitions(1) Topic topic, Flink flink) {
    Scenario.create(db, topic);
    db.execute("CREATE TABLE by_user (id BIGINT PRIMARY KEY, site TEXT, user_name TEXT, age INT)")
        .grant("SELECT, INSERT, UPDATE, DELETE");
    flink.job().parallelism(1).run(() -> submit(db, topic));
    RunningJob job = flink.jobs().get(0);
    // The first checkpoint after the scan of the users has finished.
    job.awaitCheckpoint();
    Query result = db.table("by_user");
    topic.send(click("alice", "first"));
    assertThat(result).eventuallyHasRows(row(1, "first", "alice", 30));

    // Her second click replaces the first, and carries the age that she had at the start.
    db.execute("UPDATE user_data_for_join SET age = 31 WHERE id = 1");
    topic.send(click("alice", "second"));
    assertThat(result).eventuallyHasRows(row(1, "second", "alice", 30));
    assertThat(job.status()).as("the end of the users is not its end").isEqualTo(JobStatus.RUNNING);

    // A NULL id fails the job, each restart reads the same click, and José's is never reached.
    job.awaitCheckpoint();
    long restarts = job.restarts();
    topic.send(click("nobody", "third"), click("José", "fourth"));
    job.awaitRestarts(restarts + 3);
    assertThat(result).hasRows(row(1, "second", "alice", 30));
  }

  private static void submit(Database db, Topic topic) {
    TableEnvironment sql =
        StreamTableEnvironment.create(StreamExecutionEnvironment.getExecutionEnvironment());
    String jdbc =
        "'connector' = 'jdbc', 'url' = '%s', 'username' = '%s', 'password' = '%s'"
            .formatted(db.url(), db.username(), db.password());
    sql.executeSql(
        """
        CREATE TABLE clicks (`user` STRING, site STRING) WITH (
          'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
          'scan.startup.mode' = 'earliest-offset', 'format' = 'json')
        """
            .formatted(topic.name(), topic.server().bootstrapServers()));
    sql.executeSql(
        """
        CREATE TABLE users (id BIGINT, user_name STRING, age INT)
        WITH (%s, 'table-name' = 'user_data_for_join')
        """
            .formatted(jdbc));
    sql.executeSql(
        """
        CREATE TABLE by_user (
          id BIGINT PRIMARY KEY NOT ENFORCED, site STRING, user_name STRING, age INT)
        WITH (%s, 'table-name' = 'by_user')
        """
            .formatted(jdbc));
    sql.executeSql(
        """
        INSERT INTO by_user
        SELECT u.id, c.site, u.user_name, u.age
        FROM clicks AS c LEFT JOIN users AS u ON u.user_name = c.`user`
        """);
  }
}
