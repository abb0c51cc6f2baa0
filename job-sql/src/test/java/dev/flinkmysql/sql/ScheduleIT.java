package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Example 7 in rounds. */
@FlinkMySqlTest
class ScheduleIT {
  static final Path REVENUE = ExamplesIT.EXAMPLES.resolve("7-revenue.sql");

  static Database createTables(Database db) {
    return db.grant("SELECT, INSERT, UPDATE, DELETE, CREATE TEMPORARY TABLES")
        .load(ExamplesIT.EXAMPLES.resolve("mysql-rentals.sql"));
  }

  /** The example's query is valid in MySQL too. */
  static Query answerOfMySql(Database db) throws IOException {
    return db.query(Files.readString(REVENUE).replaceFirst("(?s).*?\nSELECT", "SELECT"));
  }

  @Test
  void theReportFollowsItsTablesThroughACrashAndIsNeverSeenHalfDone(
      Flink flink, Database db, @TempDir Path folder) throws Exception {
    followsItsTables(flink, createTables(db), folder);
  }

  @Test
  @Tag(Tags.SAKILA)
  void soItDoesOnSakila(Flink flink, Database db, @TempDir Path folder) throws Exception {
    String tables = Files.readString(ExamplesIT.EXAMPLES.resolve("mysql-rentals.sql"));
    db.loadSakila().grant(Scripts.PRIVILEGES).execute(tables.substring(0, tables.indexOf(';')));
    followsItsTables(flink, db, folder);
  }

  private static void followsItsTables(Flink flink, Database db, Path folder) throws Exception {
    Query report = db.table("revenue");
    Query answer = answerOfMySql(db);
    Set<Set<Row>> whole = new HashSet<>(Set.of(Set.of(), Set.copyOf(answer.rows())));
    Set<Set<Row>> seen = new HashSet<>();
    String[] args =
        db.args(
            "--file", REVENUE.toString(), "--interval", "100 ms", "--state.dir", folder.toString());
    try (ChildProcess run = ChildProcess.java(SqlJob.class).args(args).start()) {
      Runnable poll =
          () ->
              run.await(
                  "the report",
                  () -> {
                    Set<Row> rows = Set.copyOf(report.rows());
                    seen.add(rows);
                    return rows.equals(Set.copyOf(answer.rows()));
                  });
      poll.run();
      run.awaitLine("revenue: 0 written, 0 deleted");
      assertThat(new Scripts(flink, db).refusal(Files.readString(REVENUE), "--rounds", "1"))
          .contains("Another instance");

      for (String change :
          List.of(
              "DELETE FROM payment WHERE payment_id % 4 = 0",
              "UPDATE category SET name = 'Farce' WHERE name = 'Comedy'")) {
        db.execute(change);
        whole.add(Set.copyOf(answer.rows()));
        poll.run();
      }
      db.server().crash();
      // A round that has not connected yet waits for MySQL, and does not fail.
      run.await("the outage", () -> run.output().matches("(?s).*(be tried again|Retrying).*"));
      db.server().restart();
      db.execute("UPDATE payment SET amount = amount + 1");
      whole.add(Set.copyOf(answer.rows()));
      poll.run();
      assertThat(seen).isSubsetOf(whole).hasSizeGreaterThan(3);

      db.execute("ALTER TABLE payment RENAME COLUMN amount TO price");
      assertThat(run.awaitExit()).isEqualTo(1);
      assertThat(run.stderr()).contains("7-revenue.sql:", "amount");
    }
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void roundsEndOnAClusterTooAndAStreamIsRefused(Flink flink, Database db) throws IOException {
    Scripts scripts = new Scripts(flink, createTables(db));
    scripts.run(REVENUE, "--interval", "1 ms", "--rounds", "2");
    assertThat(flink.jobs()).hasSize(2);
    assertThat(db.table("revenue")).hasSameRowsAs(answerOfMySql(db));

    assertThat(
            scripts.refusal(
                "CREATE TABLE ticks (n INT) WITH ('connector' = 'datagen');\nSELECT * FROM ticks",
                "--interval",
                "1 min"))
        .contains("test.sql:2: This statement is a stream");
  }

  @Test
  @Tag(Tags.DIST)
  void underFlinkRun(Database db) throws IOException {
    createTables(db);
    try (FlinkCluster cluster = FlinkCluster.startDistribution();
        ChildProcess client =
            cluster.run(
                db.args("--file", REVENUE.toString(), "--interval", "1 s", "--rounds", "2"))) {
      assertThat(client.awaitSuccess().output())
          .contains("revenue: 3 written", "round 1: done", "revenue: 0 written");
    }
    assertThat(db.table("revenue")).hasSameRowsAs(answerOfMySql(db));
  }
}
