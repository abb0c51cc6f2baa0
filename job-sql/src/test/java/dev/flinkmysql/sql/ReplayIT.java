package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.DeadLetters;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code bin/run sql replay}. The column {@code note} is at first too short for some rows. */
@FlinkMySqlTest
class ReplayIT {
  private static final String WIDEN = "ALTER TABLE log MODIFY note VARCHAR(20)";
  private static final String COLUMNS =
      """
      note VARCHAR(20), d DOUBLE, f FLOAT, rounded INT, spelled VARCHAR(30), exact DECIMAL(38, 10),
      raw VARBINARY(9), instant TIMESTAMP(6) NULL, wall DATETIME(3), doc JSON, nothing INT DEFAULT 1,
      unlisted INT DEFAULT 2""";

  private Database db;

  @BeforeEach
  void grant(Database database) {
    db = database.grant(Scripts.PRIVILEGES);
  }

  @Test
  void aRejectedRowReachesItsOwnTargetOnceAsTheStreamWouldHaveStoredIt(Flink flink, Topic topic)
      throws IOException {
    db.setGlobal("time_zone", "+08:00");
    db.execute(
        "CREATE TABLE total (id INT PRIMARY KEY, n BIGINT)", "CREATE TABLE wide (" + COLUMNS + ")");
    try (Database other = db.server().createDatabase().grant(Scripts.PRIVILEGES)) {
      other.execute("CREATE TABLE log (" + COLUMNS.replace("VARCHAR(20)", "VARCHAR(2)") + ")");
      Path script =
          Scripts.file(
              """
              USE CATALOG mysql;
              SET 'table.local-time-zone' = 'Europe/Berlin';
              CREATE TEMPORARY TABLE events (note STRING, d DOUBLE, wall TIMESTAMP(3)) WITH (
                'connector' = 'kafka', 'topic' = '%s', 'format' = 'json',
                'properties.bootstrap.servers' = '${kafka.bootstrap-servers}');
              CREATE TEMPORARY VIEW typed AS SELECT note, d, CAST(0.1 AS FLOAT) AS f, d AS rounded,
                d * 1E20 AS spelled,
                CAST('1234567890123456789012345678.0123456789' AS DECIMAL(38, 10)) AS amount,
                x'00ff' AS bin, wall AS instant, wall, '{"hex": "ff"}' AS doc,
                CAST(NULL AS INT) AS nothing FROM events;
              CREATE TEMPORARY TABLE log (note STRING, d DOUBLE, f FLOAT, rounded DOUBLE,
                spelled DOUBLE, exact DECIMAL(38, 10), `raw` BYTES, instant TIMESTAMP(3),
                wall TIMESTAMP(3), doc STRING, nothing INT, unlisted INT) WITH ('connector' = 'jdbc',
                'url' = '%s', 'table-name' = 'log', 'username' = '%s', 'password' = '%s');
              CREATE TEMPORARY TABLE twin %s LIKE log (EXCLUDING OPTIONS);
              EXECUTE STATEMENT SET BEGIN
                INSERT INTO log (%6$s) SELECT * FROM typed;
                INSERT INTO twin (%6$s) SELECT * FROM typed;
                INSERT INTO total SELECT 1, COUNT(*) FROM events;
              END"""
                  .formatted(
                      topic.name(),
                      other.url(),
                      other.username(),
                      other.password(),
                      Scripts.jdbc("wide"),
                      "note, d, f, rounded, spelled, exact, `raw`, instant, wall, doc, nothing"));
      new Scripts(flink, db)
          .start(script, "--kafka.bootstrap-servers", topic.server().bootstrapServers());
      String event = "{\"note\": \"%s\", \"d\": 2.5, \"wall\": \"%s\"}";
      topic.send(
          event.formatted("ok", "2026-01-02 03:04:05"),
          event.formatted("it's \\\"long\\\" 😀", "2026-10-25 02:30:00.125"),
          event.formatted("no", "2026-03-29 02:30:00"),
          "{");
      assertThat(db.table("total")).eventuallyHasRows(row(1, 3));
      assertThat(other.query("SELECT COUNT(*) FROM dead_letters")).eventuallyHasRows(row(2));
      assertThat(db.query("SELECT COUNT(*) FROM dead_letters")).eventuallyHasRows(row(2));
      String[] options = {"--file", script.toString(), "--kafka.bootstrap-servers", "no brokers"};

      other.execute(WIDEN);
      assertThat(replay(options)).contains("Written: 1", "to the topic " + topic.name() + " again");
      assertThat(replay(options)).doesNotContain("Written").contains("in Europe/Berlin");

      assertThat(other.count("log")).isEqualTo(2);
      assertThat(other.table("log")).hasSameRowsAs(db.table("wide"));

      other.execute(
          "UPDATE dead_letters SET message = REPLACE(message, 'in Europe/Berlin 2026-03-29T02:30', '2026-03-29T03:30+02:00')");
      replay(options);

      assertThat(other.query("SELECT instant, wall FROM log WHERE note = 'no'"))
          .hasRows(row("2026-03-29 01:30:00.000000", "2026-03-29 02:30:00.000"));
      assertThat(other.count("dead_letters")).isZero();
      assertThat(db.table("total")).hasRows(row(1, 3));
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aKilledReplayAndASecondOneWriteEachRowOnce() throws SQLException {
    createTables();
    db.execute(
        """
        INSERT INTO dead_letters (writer, topic, kafka_partition, kafka_offset, message, reason)
        WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 250)
        SELECT 'w', '(row for log)', -1, n, CONCAT('{"n":', n, '}'), '' FROM s""");
    ChildProcess.Builder replay = ChildProcess.binRun("sql").args("replay").args(db.args());

    try (Connection blocker = db.connect()) {
      blocker.setAutoCommit(false);
      Sql.query(
          blocker,
          "SELECT 1 FROM dead_letters WHERE writer = 'w' AND topic = '(row for log)' AND kafka_partition = -1 AND kafka_offset = 150 FOR UPDATE",
          row -> true);
      try (ChildProcess killed = replay.start()) {
        awaitWaiting(1);
        try (ChildProcess second = replay.start();
            ChildProcess third = replay.start()) {
          awaitWaiting(3);
          killed.kill();
          blocker.rollback();
          second.awaitSuccess();
          third.awaitSuccess();
        }
      }
    }

    assertThat(db.query("SELECT COUNT(*), COUNT(DISTINCT n) FROM log")).hasRows(row(250, 250));
    assertThat(db.count("dead_letters")).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void whatIsNoRowOfSqlOrDoesNotFitStaysAndIsListed() throws IOException {
    createTables();
    db.execute(
        """
        INSERT INTO dead_letters (writer, topic, kafka_partition, kafka_offset, message, reason) VALUES
          ('old', '(epoch 1)', 0, 1, 'n=1, note=x', 'old'),
          ('old', '(epoch 2)', 0, 1, '[1, x]', 'old'),
          ('java', '(record for log)', -1, 1, '{"n":1}', 'old'),
          ('w', '(row for gone)', -1, 1, '{"n":1}', 'old'),
          ('w', '(row for log)', -1, 1, '{"n":1,"dropped":1}', ''),
          ('w', '(row for log)', -1, 2, '{"n":1}', '(only the first 8000000 bytes are kept)'),
          ('w', '(row for log)', -1, 3, '{"note":{"hex":"f"}}', ''),
          ('w', '(row for log)', -1, 4, NULL, ''),
          ('w', '(row for log)', -1, 5, '{"n":5}', '')""");

    assertThat(replay())
        .contains("Written: 1", "Kept, since they still fail: 4", "lost the column dropped")
        .contains("INSERT each row yourself", "'(epoch '): 2", "another kind of job: 1")
        .contains("gone does not exist");
    assertThat(db.query("SELECT n FROM log")).hasRows(row(5));
    assertThat(db.query("SELECT COUNT(*), SUM(reason = 'old') FROM dead_letters"))
        .hasRows(row(8, 4));
  }

  private void createTables() {
    db.execute("CREATE TABLE log (n INT, note VARCHAR(2))");
    MySql.of(db.url(), db.username(), db.password())
        .check(connection -> DeadLetters.beside(connection, new TableName(db.name(), "log"), "w"));
  }

  private void awaitWaiting(int replays) {
    assertThat(
            db.query(
                "SELECT COUNT(*) FROM performance_schema.data_locks WHERE lock_status = 'WAITING' AND object_schema = ?",
                db.name()))
        .eventuallyHasRows(row(replays));
  }

  private String replay(String... options) throws IOException {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    SqlJob.replay(
        SqlJob.COMMAND.parse(List.of(db.args(options))), new PrintStream(output, true, UTF_8));
    return output.toString(UTF_8);
  }
}
