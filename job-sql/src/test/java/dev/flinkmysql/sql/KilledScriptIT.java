package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A script with no stream gets kill -9, and the same command is run again. */
@FlinkMySqlTest
class KilledScriptIT {
  private static final String COPY =
      "INSERT INTO dst " + Barrier.SMALL_BATCHES + " SELECT * FROM src;";
  private static final String REFUSED = "would add them twice";

  @TempDir private Path state;
  private Database db;

  @BeforeEach
  void tables(Database database) {
    db = Barrier.createTables(database).grant(Scripts.PRIVILEGES);
    db.execute(
        "ALTER TABLE dst DROP PRIMARY KEY; CREATE TABLE report (n INT)",
        "CREATE TABLE today (n INT); INSERT INTO today VALUES (1)");
  }

  @Test
  void itRunsWholeAndACopyWithoutAKeyStoresEachRowOnce() throws SQLException {
    String[] args = args("INSERT OVERWRITE report SELECT * FROM today;" + COPY);
    try (Barrier barrier = Barrier.inTheScan(db);
        ChildProcess run = start(args)) {
      barrier.awaitCopy();
      run.kill();
    }
    db.execute("UPDATE today SET n = 2");

    start(args).awaitSuccess();

    assertThat(db.table("report")).hasRows(row(2));
    assertThat(db.count("dst")).isEqualTo(Barrier.ROWS);
    assertThat(state).isEmptyDirectory();
  }

  @Test
  @Tag(Tags.FAULTS)
  void theFirstOfTwoOverwritesIsNotSkipped() throws SQLException {
    String[] args =
        args("INSERT OVERWRITE report SELECT * FROM today; INSERT OVERWRITE dst SELECT * FROM src");
    try (Barrier barrier = Barrier.inTheScan(db);
        ChildProcess run = start(args)) {
      barrier.awaitStop();
      run.kill();
    }
    db.execute("UPDATE today SET n = 2");

    start(args).awaitSuccess();

    assertThat(db.table("report")).hasRows(row(2));
    assertThat(db.count("dst")).isEqualTo(Barrier.ROWS);
  }

  @ParameterizedTest
  @CsvSource({"commit", "next statement"})
  @Tag(Tags.FAULTS)
  void committedRowsAreAddedAgainOnlyOnRequest(String killedIn) throws SQLException {
    String script = "INSERT INTO report SELECT * FROM today;\n" + COPY;
    // With this delay, a commit is under way for a second before it answers.
    db.setGlobal("binlog_group_commit_sync_delay", 1_000_000);
    try (Barrier barrier = Barrier.inTheScan(db);
        ChildProcess run = start(args(script))) {
      if (killedIn.equals("commit")) {
        run.await(
            "the commit",
            () -> db.hasSessionIn("waiting for handler commit") || db.count("report") > 0);
      } else {
        barrier.awaitStop();
      }
      run.kill();
    }
    db.setGlobal("binlog_group_commit_sync_delay", 0);

    ChildProcess refused = start(args(script));
    assertThat(refused.awaitExit()).isEqualTo(2);
    assertThat(refused.stderr())
        .contains("test.sql:1", REFUSED, "--fresh")
        .doesNotContain("test.sql:2");
    assertThat(db.table("report")).hasRows(row(1));

    db.execute("DELETE FROM report");
    start(args(script), "--fresh").awaitSuccess();
    assertThat(db.table("report")).hasRows(row(1));
    assertThat(db.count("dst")).isEqualTo(Barrier.ROWS);
  }

  @ParameterizedTest
  @CsvSource({"MyISAM, exactly-once", "InnoDB, at-least-once"})
  @Tag(Tags.FAULTS)
  void aCopyThatCannotBeRolledBackIsRefused(String engine, String guarantee) throws SQLException {
    db.execute("ALTER TABLE dst ENGINE = " + engine);
    String[] args =
        args(
            "INSERT INTO dst /*+ OPTIONS('sink.delivery-guarantee' = '%s') */ SELECT * FROM src"
                .formatted(guarantee));
    try (Barrier barrier = Barrier.inTheScan(db);
        ChildProcess run = start(args)) {
      run.await("committed rows", () -> db.count("dst") > 0);
      run.kill();
    }

    ChildProcess refused = start(args);

    assertThat(refused.awaitExit()).isEqualTo(2);
    assertThat(refused.stderr()).contains(REFUSED);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStatementSetThatHasCommittedRowsIsRefused() throws SQLException {
    // From one snapshot, the copy would get no row until both scans have ended.
    String[] args =
        args(
            "SET 'sql.one-snapshot' = 'false'; BEGIN STATEMENT SET;"
                + COPY
                + "INSERT OVERWRITE report SELECT * FROM today; END");
    try (Barrier barrier = Barrier.inTheScan(db);
        ChildProcess run = start(args)) {
      barrier.awaitCopy();
      run.kill();
    }

    ChildProcess refused = start(args);

    assertThat(refused.awaitExit()).isEqualTo(2);
    assertThat(refused.stderr()).contains(REFUSED);
  }

  @Test
  @Tag(Tags.FAULTS)
  void beforeAStreamTheRefusalNamesAWayOnThatKeepsTheState() throws Exception {
    db.execute("ALTER TABLE dst ENGINE = MyISAM");
    String[] args =
        args(
            COPY
                + """
                CREATE TEMPORARY TABLE ticks (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');
                INSERT INTO report SELECT * FROM ticks""");
    try (Barrier barrier = Barrier.inTheScan(db);
        ChildProcess run = start(args)) {
      barrier.awaitCopy();
      run.kill();
    }
    ChildProcess refused = start(args);
    assertThat(refused.awaitExit()).isEqualTo(2);
    assertThat(refused.stderr()).contains(REFUSED, "commit-*").doesNotContain("--fresh");

    db.execute("TRUNCATE dst");
    try (Stream<Path> files = Files.walk(state)) {
      for (Path marker : files.filter(f -> f.toFile().getName().startsWith("commit-")).toList()) {
        Files.delete(marker);
      }
    }
    try (ChildProcess run = start(args)) {
      run.awaitLine("runs until it is stopped");
    }
    assertThat(db.count("dst")).isEqualTo(Barrier.ROWS);
  }

  @Test
  @Tag(Tags.FAULTS)
  void onAClusterACancelLeavesNoRowAndAJobThatOutlivesItsClientIsNotRepeated() throws SQLException {
    String[] args = args(COPY);
    try (FlinkCluster cluster = FlinkCluster.start()) {
      try (Barrier barrier = Barrier.inTheScan(db);
          ChildProcess client = cluster.run(args)) {
        RunningJob job = cluster.job();
        barrier.awaitCopy();
        job.cancel();
        assertThat(client.awaitExit()).isOne();
      }
      assertThat(db.count("dst")).isZero();

      // The client cannot know that the cancel came before the commit, so this run needs --fresh.
      String[] fresh = Stream.concat(Stream.of(args), Stream.of("--fresh")).toArray(String[]::new);
      RunningJob orphan;
      try (Barrier barrier = Barrier.inTheScan(db);
          ChildProcess client = cluster.run(fresh)) {
        orphan = cluster.job();
        barrier.awaitCopy();
        client.kill();
      }
      orphan.awaitFinished();

      try (ChildProcess client = cluster.run(args)) {
        assertThat(client.awaitExit()).isEqualTo(2);
        assertThat(client.stderr()).contains(REFUSED);
      }
    }
    assertThat(db.count("dst")).isEqualTo(Barrier.ROWS);
  }

  /**
   * The client cannot know whether the job is still running, as it is if only the network fails.
   */
  @Test
  @Tag(Tags.FAULTS)
  void aClientThatLosesItsClusterDoesNotRepeatTheJob() throws SQLException {
    String[] args = args("SET 'rest.retry.max-attempts' = '0';" + COPY);
    try (FlinkCluster cluster = FlinkCluster.start();
        Barrier barrier = Barrier.inTheScan(db);
        ChildProcess client = cluster.run(args)) {
      barrier.awaitCopy();
      cluster.jobManager().kill();

      assertThat(client.awaitExit()).isOne();
      assertThat(client.stderr()).contains(REFUSED);
    }
    ChildProcess refused = start(args);
    assertThat(refused.awaitExit()).isEqualTo(2);
    assertThat(refused.stderr()).contains(REFUSED);
  }

  private String[] args(String script) {
    Path file = Scripts.file("USE CATALOG mysql;" + script);
    return db.args("--file", file.toString(), "--state.dir", state.toString());
  }

  private static ChildProcess start(String[] args, String... more) {
    return ChildProcess.java(SqlJob.class).args(args).args(more).start();
  }
}
