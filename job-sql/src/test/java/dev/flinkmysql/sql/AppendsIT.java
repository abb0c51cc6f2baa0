package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Bounded INSERTs that cannot be repeated, on a Flink that is not the runner's own. */
@FlinkMySqlTest
class AppendsIT {
  private static final String REFUSED = "would add them twice";
  private static final String ONE_ROW = "USE CATALOG mysql; INSERT INTO t VALUES (1)";
  private static final String COMMITTING = "waiting for handler commit";

  @TempDir private Path state;
  private Database db;
  private Scripts scripts;
  private String[] args;

  @BeforeEach
  void grant(Flink flink, Database database) {
    db = database.grant(Scripts.PRIVILEGES);
    scripts = new Scripts(flink, db);
    args = new String[] {"--state.dir", state.toString()};
  }

  /** Each child row locks its parent, which the other INSERT updates. */
  @Test
  void theInsertsOfASetDoNotWaitForEachOthersLocks() {
    db.setGlobal("innodb_lock_wait_timeout", 2)
        .execute(
            "CREATE TABLE arrivals (id INT); INSERT INTO arrivals VALUES (1), (1), (1), (1), (1)",
            "CREATE TABLE guests (id INT PRIMARY KEY, n INT); INSERT INTO guests VALUES (1, 0)",
            "CREATE TABLE visits (guest INT, FOREIGN KEY (guest) REFERENCES guests (id))");

    scripts.run(
        """
        USE CATALOG mysql;
        SET 'parallelism.default' = '1';
        EXECUTE STATEMENT SET BEGIN
        INSERT INTO guests %1$s SELECT id, 1 FROM arrivals;
        INSERT INTO visits %1$s SELECT id FROM arrivals;
        END"""
            .formatted("/*+ OPTIONS('sink.buffer-flush.max-rows' = '1') */"),
        args);

    assertThat(db.table("guests")).hasRows(row(1, 1));
    assertThat(db.count("visits")).isEqualTo(5);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO t (n) VALUES (1); INSERT INTO t (id, n) VALUES (9, 9);",
        "INSERT OVERWRITE report VALUES (1); INSERT INTO t (n) VALUES (1);",
        "INSERT INTO t (n) VALUES (1); INSERT OVERWRITE report VALUES (1);"
      })
  void aSetCannotBeRepeatedIfAnyOfItsInsertsAppends(String inserts) {
    db.execute(
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT)",
        "CREATE TABLE report (n INT UNSIGNED); CREATE VIEW negative AS SELECT n - 9 AS n FROM t");
    String script =
        """
        USE CATALOG mysql;
        EXECUTE STATEMENT SET BEGIN %s END;
        INSERT OVERWRITE report SELECT n FROM negative"""
            .formatted(inserts);
    String[] once = {"--state.dir", state.toString(), "-Drestart-strategy.type=none"};

    assertThat(scripts.failure(script, once)).contains("test.sql:3: ", REFUSED);
    assertThat(scripts.refusal(script, once)).contains("test.sql:2", REFUSED);
  }

  /** A member that loses its group gives the same error, and the group may then have the rows. */
  @Test
  @Tag(Tags.FAULTS)
  void aCommitThatAGroupRefusesIsNotRepeatedAndNamesTheVariable(Flink flink) {
    String limit = "group_replication_transaction_size_limit";
    try (MySqlServer server = MySqlServer.startGroupOfOne()) {
      db = server.createDatabase().grant(Scripts.PRIVILEGES);
      db.execute(
          "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v TEXT)",
          "SET GLOBAL " + limit + " = 10000");
      scripts = new Scripts(flink, db);
      String bounded = "USE CATALOG mysql; INSERT INTO t (v) VALUES (REPEAT('x', 50000))";
      String stream =
          """
          USE CATALOG mysql;
          CREATE TEMPORARY TABLE texts (v STRING)
          WITH ('connector' = 'datagen', 'rows-per-second' = '2', 'fields.v.length' = '50000');
          INSERT INTO t /*+ OPTIONS('sink.delivery-guarantee' = 'at-least-once') */ (v)
          SELECT v FROM texts""";

      assertThat(scripts.failure(stream, "--accept-duplicates")).contains("Raise " + limit);
      assertThat(flink.jobs()).singleElement().extracting(RunningJob::restarts).isEqualTo(0L);
      assertThat(scripts.failure(bounded, args)).contains("may or may not", "Raise " + limit);
      assertThat(scripts.refusal(bounded, args)).contains(REFUSED, "--fresh");

      db.execute("SET GLOBAL " + limit + " = DEFAULT");
      scripts.run(bounded, "--state.dir", state.toString(), "--fresh");
      assertThat(db.count("t")).isOne();
    }
  }

  @Test
  void aCommitWhoseAnswerIsLostIsNotRepeated() {
    Scripts.Started run = killDuringCommit(args);

    assertThatThrownBy(run.end()::join).hasCauseInstanceOf(Fatal.class);
    assertThat(db.table("t")).eventuallyHasRows(row(1));
    assertThat(scripts.refusal(ONE_ROW, args)).contains(REFUSED);
  }

  @Test
  void aRoundThatHasAppendedGoesOnFromTheStatementThatFailed() throws SQLException {
    db.execute("CREATE TABLE log (n INT); CREATE TABLE src (n INT); INSERT INTO src VALUES (2)");
    Path script =
        Scripts.file(
            "USE CATALOG mysql; INSERT INTO log VALUES (1); INSERT INTO log SELECT n FROM src");
    String[] rounds = db.args("--file", script.toString(), "--rounds", "2", "--interval", "1 ms");

    try (Connection blocker = db.connect()) {
      Sql.execute(blocker, "LOCK TABLES log READ");
      try (ChildProcess run = ChildProcess.java(SqlJob.class).args(rounds).start()) {
        run.await("the first INSERT", () -> db.hasSessionIn("Waiting for table metadata lock"));
        db.execute("RENAME TABLE src TO away");
        Sql.execute(blocker, "UNLOCK TABLES");
        run.awaitLine("round 1 failed, and will be tried again");
        db.execute("RENAME TABLE away TO src");
        run.awaitSuccess();
      }
    }
    assertThat(db.table("log")).hasRows(row(1), row(2), row(1), row(2));
  }

  @Test
  void aRoundIsNotTriedAgainWhenItsCommitIsInDoubt() {
    Scripts.Started run = killDuringCommit("--rounds", "1");

    assertThat(run.end())
        .failsWithin(Duration.ofMinutes(1))
        .withThrowableThat()
        .withMessageContaining(REFUSED)
        .withMessageContaining("Remove the rows");
    assertThat(db.table("t")).eventuallyHasRows(row(1));

    db.setGlobal("binlog_group_commit_sync_delay", 0).execute("DELETE FROM t");
    scripts.run(ONE_ROW, "--rounds", "1");
    assertThat(db.table("t")).hasRows(row(1));
  }

  @Test
  void aJobThatIsCancelledDuringItsCommitIsNotRepeated() {
    createTableWithSlowCommits();
    Scripts.Started run = scripts.start(Scripts.file(ONE_ROW), args);
    Await.until("the commit", () -> db.hasSessionIn(COMMITTING));
    run.job().cancel();

    assertThatThrownBy(run.end()::join).hasCauseInstanceOf(Fatal.class);
    assertThat(db.table("t")).eventuallyHasRows(row(1));
    assertThat(scripts.refusal(ONE_ROW, args)).contains(REFUSED);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRoundIsNotTriedAgainWhenItsTaskManagerDiesDuringTheCommit() {
    createTableWithSlowCommits();
    String[] round = db.args("--file", Scripts.file(ONE_ROW).toString(), "--rounds", "1");
    try (FlinkCluster cluster = FlinkCluster.start();
        ChildProcess client = cluster.run(round)) {
      client.await("the commit", () -> db.hasSessionIn(COMMITTING));
      cluster.killTaskManager();

      assertThat(client.awaitExit()).isEqualTo(1);
      assertThat(client.stderr()).contains(REFUSED);
    }
    assertThat(db.table("t")).eventuallyHasRows(row(1));
  }

  /** Starts {@link #ONE_ROW}, and kills its connection while MySQL commits. */
  private Scripts.Started killDuringCommit(String... options) {
    createTableWithSlowCommits();
    Scripts.Started run = scripts.start(Scripts.file(ONE_ROW), options);
    Await.until("the commit", () -> db.hasSessionIn(COMMITTING));
    db.killJobConnections();
    return run;
  }

  /** A commit is then under way for a second before it answers. */
  private void createTableWithSlowCommits() {
    db.execute("CREATE TABLE t (n INT)").setGlobal("binlog_group_commit_sync_delay", 1_000_000);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRejectedRowLeavesNoOtherRowBehindOrTheNextRunIsRefused() {
    db.execute(
        "CREATE TABLE src (n INT); INSERT INTO src VALUES (1), (2), (3)",
        "CREATE TABLE t (n INT CHECK (n < 3))");
    String script =
        "USE CATALOG mysql; INSERT INTO t /*+ OPTIONS('sink.buffer-flush.max-rows' = '1') */ SELECT n FROM src";

    assertThat(scripts.failure(script, args)).contains("rejected a row").doesNotContain(REFUSED);
    assertThat(db.count("t")).isZero();

    db.execute("ALTER TABLE t ENGINE = MyISAM");
    assertThat(scripts.failure(script, args)).contains("rejected a row", REFUSED);
    assertThat(scripts.refusal(script, args)).contains(REFUSED);
  }

  @ParameterizedTest
  @ValueSource(strings = {"INSERT INTO nowhere", "INSERT OVERWRITE files"})
  void aScriptThatAddsNoRowsNeedsNoStateFolder(String insert) throws IOException {
    Path unusable = Files.createFile(state.resolve("file")).resolve("state");

    scripts.run(
        """
        CREATE TABLE nowhere (n INT) WITH ('connector' = 'blackhole');
        CREATE TABLE files (n INT) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '%s');
        %s VALUES (1)"""
            .formatted(state.resolve("out"), insert),
        "--state.dir",
        unusable.toString());
  }
}
