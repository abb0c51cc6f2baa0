package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.mysql.MySql;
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
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.Target;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of a message: a faithful row, a dead letter, or nothing. */
@FlinkMySqlTest
class ExactlyOnceJobIT {
  private static final String ORDERS =
      """
      CREATE TABLE orders (
        id INT NOT NULL, name VARCHAR(5) CHECK (name <> 'evil'), paid BOOLEAN,
        amount DECIMAL(30, 10), at DATETIME(3), status VARCHAR(10) NOT NULL DEFAULT 'new',
        `金额 (元)` BIGINT UNSIGNED, twice BIGINT AS (id * 2))
      """;

  @ParameterizedTest(name = "write-ahead {0}")
  @ValueSource(booleans = {false, true})
  @Tag(Tags.SMOKE)
  void storesGoodMessagesAndSetsTheOthersAside(
      boolean writeAhead, Database db, @Partitions(1) Topic topic, Flink flink) {
    Scenario.grant(db).execute(ORDERS);
    topic.send(
        """
        {"id": 1, "name": "a'\\\\😀", "paid": true, "amount": 12345678901234567890.0123456789,
         "at": "2026-01-02T11:04:05.12+08:00", "status": "sent", "金额 (元)": 18446744073709551615}""",
        "\uFEFF{\"ID\": \"2\", \"Paid\": \"FALSE\", \"at\": \"2026-01-02 03:04:05\", \"colour\": 1}\r\n",
        "");
    topic.sendTombstone();
    topic.sendAborted("{\"id\": 99}");
    Map<String, String> bad = new LinkedHashMap<>();
    bad.put("{\"id\": 3", "not valid JSON");
    bad.put("{\"id\": 3}{\"id\": 4}", "more than one JSON value");
    bad.put("{\"id\": 3, \"x\": " + "[".repeat(64) + "]".repeat(64) + "}", "nesting depth");
    bad.put("{\"id\": 3}" + " ".repeat(JsonObject.MAX_BYTES), "the limit is");
    bad.put("{\"id\": 1.9}", "not a whole number");
    bad.put("{\"id\": 3000000000}", "out of range");
    bad.put("{\"id\": 3, \"paid\": \"maybe\"}", "'maybe' is not a number");
    bad.put("{\"id\": 3, \"name\": \"too long\"}", "is too long");
    bad.put("{\"id\": 3, \"name\": \"evil\"}", "Check constraint");
    bad.put("{\"name\": \"x\"}", "id: the field is missing");
    topic.send(List.copyOf(bad.keySet()));
    topic.sendBytes(new byte[] {'{', '"', (byte) 0xC0, (byte) 0x80, '"', ':', '1', '}'});
    topic.sendCommitted("{\"id\": 5, \"name\": null}");

    RunningJob job = start(flink, db, topic, "--sink.write-ahead=" + writeAhead);

    assertThat(db.table("orders"))
        .eventuallyHasRows(
            row(
                1,
                "a'\\😀",
                1,
                "12345678901234567890.0123456789",
                "2026-01-02 03:04:05.120",
                "sent",
                "18446744073709551615",
                2),
            row(2, null, 0, null, "2026-01-02 03:04:05.000", "new", null, 4),
            row(5, null, null, null, null, "new", null, 10));
    bad.forEach(
        (message, reason) ->
            assertThat(
                    db.query("SELECT reason FROM dead_letters WHERE message = ?", message).text())
                .contains(reason));
    assertThat(
            db.query(
                "SELECT topic, kafka_partition, kafka_offset, HEX(message) FROM dead_letters WHERE reason LIKE '%UTF-8'"))
        .hasRows(row(topic.name(), 0, 16, "7B22C080223A317D"));
    assertThat(db.count("dead_letters")).isEqualTo(bad.size() + 1);
    Await.untilAsserted(
        () ->
            assertThat(
                    Stream.of("rowsCommitted", "deadLetters", "skippedRecords", "unknownFields")
                        .map(job::metric))
                .containsExactly(3L, 11L, 2L, 1L));
    assertThat(job.restarts()).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aLockTimeoutMakesNoDeadLetter(
      Database db, @Partitions(2) Topic topic, Flink flink, @TempDir Path gate)
      throws SQLException {
    Scenario scenario = new Scenario(db, topic, gate);
    db.setGlobal("innodb_lock_wait_timeout", 1);
    RunningJob job = scenario.start(flink.job()).awaitRunning();

    for (String table : BothProtocols.TABLES) {
      Query timeouts =
          db.query(
              "SELECT sum_error_raised FROM performance_schema.events_errors_summary_global_by_error"
                  + " WHERE error_name = 'ER_LOCK_WAIT_TIMEOUT'");
      long before = timeouts.number();
      try (Connection locker = db.connect()) {
        locker.setAutoCommit(false);
        Sql.execute(locker, "SELECT * FROM " + table + " FOR UPDATE");
        scenario.send(100);
        Await.until("a lock timeout", () -> timeouts.number() > before);
      }
      scenario.awaitStored();
    }

    scenario.finish(flink, job);
  }

  @Test
  void theSinkTakesAnyRecordType(Database db, Flink flink) {
    Scenario.grant(db)
        .execute(
            "CREATE TABLE squares (id INT AUTO_INCREMENT PRIMARY KEY, n INT, square TINYINT, at TIMESTAMP)");
    Target target =
        Target.require(
            MySql.of(db.url(), db.username(), db.password()),
            "squares",
            List.of("n", "square", "at"));

    RunningJob job =
        flink
            .job()
            .manualCheckpoints()
            .start(
                env ->
                    MySqlSink.builder(
                            "squares",
                            target,
                            (Long n) -> new Object[] {n, n * n, Instant.ofEpochSecond(n)})
                        .attachTo(env.fromSequence(10, 13)));

    job.awaitFinished();
    assertThat(db.query("SELECT n, square, at FROM squares"))
        .hasRows(row(10, 100, "1970-01-01 00:00:10"), row(11, 121, "1970-01-01 00:00:11"));
    assertThat(db.query("SELECT CAST(message AS CHAR) FROM dead_letters"))
        .hasRows(
            row("{\"n\":12,\"square\":144,\"at\":\"1970-01-01T00:00:12Z\"}"),
            row("{\"n\":13,\"square\":169,\"at\":\"1970-01-01T00:00:13Z\"}"));
  }

  private static RunningJob start(Flink flink, Database db, Topic topic, String option) {
    List<String> args = List.of(db.args(topic.args("--target.table", "orders", option)));
    return flink.start(env -> ExactlyOnceJob.JOB.define(env, args));
  }
}
