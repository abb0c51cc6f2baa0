package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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

  @Test
  void aCommitWhoseAnswerIsLostIsNotRepeated() {
    db.execute("CREATE TABLE t (n INT)");
    String script = "USE CATALOG mysql; INSERT INTO t VALUES (1)";
    String committing =
        "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'waiting for handler commit'";
    // With this delay, a commit is under way for a second before it answers.
    db.setGlobal("binlog_group_commit_sync_delay", 1_000_000);
    Scripts.Started run = scripts.start(Scripts.file(script), args);
    Await.until("the commit", () -> db.query(committing).number() > 0);
    db.killJobConnections();

    assertThatThrownBy(run.end()::join).hasCauseInstanceOf(Fatal.class);
    assertThat(db.table("t")).eventuallyHasRows(row(1));
    assertThat(scripts.refusal(script, args)).contains(REFUSED);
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
