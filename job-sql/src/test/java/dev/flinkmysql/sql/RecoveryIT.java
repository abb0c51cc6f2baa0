package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.flink.api.common.JobStatus;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults in the middle of a bounded copy. */
@FlinkMySqlTest
class RecoveryIT {
  static final int ROWS = 15_000;
  private static final String COPY = "INSERT INTO dst SELECT * FROM src";

  private Flink flink;
  private Database db;
  private Scripts scripts;
  private CompletableFuture<Void> killed = CompletableFuture.completedFuture(null);

  @BeforeEach
  void tables(Flink flink, Database database) {
    this.flink = flink;
    db = createTables(database);
    scripts = new Scripts(flink, db);
  }

  static Database createTables(Database db) {
    return db.grant("SELECT, INSERT, UPDATE")
        .execute(
            "CREATE TABLE src (id INT PRIMARY KEY, name VARCHAR(1000)); CREATE TABLE dst LIKE src",
            "INSERT INTO src WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %d) SELECT n, REPEAT(MD5(n), 30) FROM s"
                .formatted(ROWS));
  }

  /**
   * Stops a copy in mid-scan, until it is closed: it holds an uncommitted row in the writer's way.
   */
  static Connection barrier(Database db) throws SQLException {
    Connection connection = db.connect();
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement()) {
      statement.execute("INSERT INTO dst VALUES (" + ROWS / 3 + ", 'in the way')");
    }
    return connection;
  }

  static void awaitBarrier(Database db) {
    Await.until(
        "the writer to wait",
        () ->
            db.query(
                        "SELECT COUNT(*) FROM performance_schema.data_locks WHERE object_schema = DATABASE() AND lock_status = 'WAITING'")
                    .number()
                > 0);
    assertThat(
            db.query(
                    "SELECT COUNT(*) FROM information_schema.processlist WHERE user = ? AND info LIKE 'SELECT %`src`'",
                    db.username())
                .number())
        .as("scans under way")
        .isOne();
  }

  /** A TaskManager ends only when its writer returns, so the barrier must fall in between. */
  private void killTaskManager(Scripts.Started started) {
    killed = CompletableFuture.runAsync(flink::killTaskManager);
    Await.until(
        "the job to notice",
        () -> started.job().restarts() > 0 || started.job().status() != JobStatus.RUNNING);
  }

  private Scripts.Started interrupt(String script, Consumer<Scripts.Started> fault)
      throws SQLException {
    Connection barrier = barrier(db);
    try {
      Scripts.Started started = scripts.start(Scripts.file("USE CATALOG mysql;" + script));
      awaitBarrier(db);
      fault.accept(started);
      return started;
    } finally {
      barrier.abort(Runnable::run);
      killed.join();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"batch", "streaming"})
  void aScanThatLosesItsTaskManagerGivesEveryRow(String mode) throws SQLException {
    Scripts.Started copy =
        interrupt("SET 'execution.runtime-mode' = '" + mode + "';" + COPY, this::killTaskManager);

    copy.end().join();
    assertThat(copy.job().restarts()).isPositive();
    assertThat(copy.job().completedCheckpoints()).isZero();
    assertThat(db.table("dst")).hasSameRowsAs(db.table("src"));
  }

  @Test
  void aCopyWithoutAKeyFailsRatherThanDoubleRows() throws SQLException {
    String keyless =
        "CREATE TEMPORARY TABLE dst (id INT, name STRING) " + Scripts.jdbc("dst") + ";";
    Scripts.Started copy = interrupt(keyless + COPY, started -> db.killJobConnections());

    assertThatThrownBy(copy.end()::join)
        .cause()
        .isInstanceOf(Fatal.class)
        .hasMessageContainingAll("test.sql:1: MySQL: ", "may write them twice");
    assertThat(copy.job().restarts()).isZero();
    assertThat(db.count("dst")).isLessThan(ROWS);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStatementThatReadsItsTargetIsNotRepeated() throws SQLException {
    String script = "INSERT INTO dst SELECT * FROM src UNION ALL SELECT -id, name FROM dst";
    Scripts.Started copy = interrupt(script, this::killTaskManager);

    assertThatThrownBy(copy.end()::join).hasCauseInstanceOf(Fatal.class);
    assertThat(copy.job().restarts()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"connections", "mysql", "jobmanager"})
  @Tag(Tags.FAULTS)
  void aCopySurvivesTheLossOf(String what) throws SQLException {
    Scripts.Started copy =
        interrupt(
            COPY,
            started -> {
              switch (what) {
                case "connections" -> db.killJobConnections();
                case "mysql" -> db.server().restart();
                default -> flink.failOverJobManager(started.job());
              }
            });

    copy.end().join();
    assertThat(db.table("dst")).hasSameRowsAs(db.table("src"));
  }
}
