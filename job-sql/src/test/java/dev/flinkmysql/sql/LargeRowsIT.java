package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Messages that are small in Kafka and large in the heap. */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class LargeRowsIT {
  /** Flink's lookup keeps as many rows as its capacity, also after they have been answered. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO target SELECT id, 'alice', body FROM pages",
        """
        SET 'table.exec.async-lookup.buffer-capacity' = '10';
        INSERT INTO target SELECT p.id, s.name, p.body
        FROM pages AS p JOIN users FOR SYSTEM_TIME AS OF p.t AS s ON s.id = p.u"""
      })
  void compressedMessagesLargerThanTheHeapPass(
      String insert, Database db, Topic topic, @TempDir Path state) {
    db.grant(Scripts.PRIVILEGES)
        .execute(
            "CREATE TABLE target (id INT PRIMARY KEY, name VARCHAR(9), body MEDIUMTEXT)",
            "CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(9))",
            "INSERT INTO users VALUES (1, 'alice')");
    String body = "x".repeat(900_000);
    topic.sendCompressed(300, i -> "{\"id\": %s, \"u\": 1, \"body\": \"%s\"}".formatted(i, body));
    String script =
        """
        USE CATALOG mysql;
        CREATE TEMPORARY TABLE pages (id INT, u INT, body STRING, t AS PROCTIME()) %s;
        %s;"""
            .formatted(Scripts.kafka(topic, "json"), insert);

    try (ChildProcess run =
        ChildProcess.java(SqlJob.class)
            .jvmFlags("-Xmx256m", "-XX:+ExitOnOutOfMemoryError")
            .args(db.args("--file", Scripts.file(script).toString(), "--state.dir=" + state))
            .start()) {
      run.await("the rows", () -> db.count("target") == 300);
    }

    assertThat(db.query("SELECT DISTINCT name, LENGTH(body) FROM target"))
        .hasRows(row("alice", 900_000));
  }
}
