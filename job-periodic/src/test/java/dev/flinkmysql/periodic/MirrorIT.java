package dev.flinkmysql.periodic;

import static dev.flinkmysql.periodic.Scenario.TARGET_PRIVILEGES;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the mirror does in ordinary use. */
@FlinkMySqlTest
class MirrorIT {
  private Database db;
  private Flink flink;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db, Flink flink) {
    this.db = db;
    this.flink = flink;
    scenario = Scenario.create(db).addUsers(1, 1_000);
  }

  @Test
  @Tag(Tags.SMOKE)
  void insertsUpdatesAndDeletesReachTheCopy() {
    RunningJob job = flink.start(scenario.mirror("--chunk.rows", "100"));
    scenario.awaitConverged();

    db.execute(
        "INSERT INTO user (id, name, age) VALUES (5000, 'Zoë', 31)",
        "UPDATE user SET age = NULL WHERE id = 7",
        "DELETE FROM user WHERE id = 500");

    scenario.awaitConverged();
    scenario.awaitRounds(1);
    assertThat(job.metric("rowsWritten")).isEqualTo(1_002);
    assertThat(job.metric("rowsDeleted")).isEqualTo(1);
  }

  @Test
  void oneRoundIsACompleteSyncThatMovesOnlyWhatDiffers() {
    Flink.Wiring once = scenario.mirror("--rounds", "1", "--chunk.rows", "100");
    Query counts = scenario.ledger("rows_read, rows_written, rows_deleted");
    flink.start(once).awaitFinished();
    assertThat(counts).hasRows(row(1_000, 1_000, 0));

    flink.start(once).awaitFinished();
    assertThat(counts).hasRows(row(0, 0, 0));

    db.execute(
        "UPDATE user SET age = 99, update_time = update_time WHERE id IN (1, 1000)",
        "DELETE FROM user WHERE id = 500");
    flink.start(once).awaitFinished();
    assertThat(counts).hasRows(row(2, 2, 1));
    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
  }

  @Test
  void theCursorFindsAChangeWhileEachRoundChecksOnlyASlice() {
    RunningJob job =
        flink.start(
            scenario.mirror("--chunk.rows", "1", "--reconcile.rounds", "1000", "--rounds", "999"));
    scenario.awaitRounds(2);

    db.execute("UPDATE user SET name = 'renamed' WHERE id = 1000");
    scenario.awaitRounds(1);

    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
    assertThat(scenario.ledger("rows_read").number()).isEqualTo(1);
    assertThat(job.metric("rowsChecked")).isLessThan(500);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aDatetimeCursorFollowsTheServersZone() {
    db.setGlobal("time_zone", "-08:00")
        .execute("ALTER TABLE user ADD edited DATETIME, ADD KEY (edited)");
    flink.start(
        scenario.mirror(
            "--cursor.column", "EDITED", "--chunk.rows", "1", "--reconcile.rounds", "1000"));
    scenario.awaitRounds(2);

    db.execute(
        "SET time_zone = '-08:00'",
        "UPDATE user SET edited = NOW(), update_time = update_time WHERE id = 1000");
    scenario.awaitRounds(1);

    assertThat(db.table("user_copy")).hasSameRowsAs(db.table("user"));
  }

  @Test
  void aListOfTablesGoesToAnotherDatabaseWithSelectOnlyOnTheSource() {
    Database target = Database.create();
    db.execute(
        "REVOKE INSERT, UPDATE, DELETE, CREATE ON * FROM " + db.username(),
        "CREATE TABLE `odd ``name'?` (`a b` INT PRIMARY KEY, `c``?'` INT) SELECT 1 `a b`",
        "CREATE TABLE unlisted (id INT PRIMARY KEY)");
    target.grant(TARGET_PRIVILEGES);

    flink
        .start(
            Scenario.job(
                db.args(
                    "--source.table=user, `odd ``name'?`,",
                    "--target.url=" + target.url(),
                    "--target.username=" + target.username(),
                    "--target.password=" + target.password(),
                    "--rounds=1")))
        .awaitFinished();

    assertThat(ExactRows.tables(target))
        .containsExactlyInAnyOrder("flink_periodic_rounds", "odd `name'?", "user");
    assertThat(target.table("user")).hasSameRowsAs(db.table("user"));
    assertThat(target.table("odd `name'?")).hasSameRowsAs(db.table("odd `name'?"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aMissingTargetGetsKeysAndCollationsButNothingThatActsOnWrites() {
    db.execute(
        """
        CREATE TABLE account (
          login VARCHAR(20) COLLATE latin1_german2_ci PRIMARY KEY,
          mail VARCHAR(40) COLLATE utf8mb4_bin UNIQUE,
          owner BIGINT,
          CONSTRAINT owner FOREIGN KEY (owner) REFERENCES user (id));
        CREATE TRIGGER shout BEFORE INSERT ON account FOR EACH ROW SET NEW.mail = CONCAT(NEW.mail, '!');
        INSERT INTO account VALUES ('a', 'a@example.org', 1)
        """);

    flink
        .start(scenario.mirror("--source.table=account", "--target.table=copy", "--rounds=1"))
        .awaitFinished();

    assertThat(db.table("copy")).hasRows(row("a", "a@example.org!", 1));
    assertThat(db.query("SHOW CREATE TABLE copy").rows().get(0).get(1))
        .contains("latin1_german2_ci", "utf8mb4_bin", "PRIMARY KEY (`login`)", "KEY `mail`")
        .doesNotContain("UNIQUE", "FOREIGN");
  }

  @Test
  void aWiderTargetWithColumnsOfItsOwnConvergesAndThenRests() {
    db.grant("TRIGGER")
        .execute(
            "CREATE TABLE user_copy (note TEXT, AGE BIGINT, name TEXT, id BIGINT PRIMARY KEY,"
                + " update_time TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP)");
    RunningJob job = flink.start(scenario.mirror());

    scenario.awaitRounds(3);

    assertThat(db.query("SELECT id, name, age, update_time FROM user_copy"))
        .hasSameRowsAs(db.table("user"));
    assertThat(job.metric("rowsWritten")).isEqualTo(1_000);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aLongFirstCopyShowsItsProgress() {
    db.execute("ANALYZE TABLE user");
    try (ConsoleLines console = new ConsoleLines()) {
      flink
          .job()
          .parallelism(1)
          .start(
              scenario.mirror(
                  "--source.where.user=id % 100 <> 1 OR SLEEP(1) = 0", "--chunk.rows=100"));
      assertThat(console.await("reading:"))
          .matches("reading: \\d+ of about 1,000 rows done, \\d+ rows/s, \\d+ s left");
    }
  }
}
