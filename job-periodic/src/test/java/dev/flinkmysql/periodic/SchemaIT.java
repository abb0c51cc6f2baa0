package dev.flinkmysql.periodic;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Sources are altered, created and dropped under a running mirror. */
@FlinkMySqlTest
class SchemaIT {
  private Database source;
  private Database target;
  private Flink flink;
  private Scenario from;
  private Scenario to;

  @BeforeEach
  void createUsers(Database source, Database target, Flink flink) {
    this.source = source;
    this.target = target;
    this.flink = flink;
    from = Scenario.create(source).addUsers(1, 100);
    to = new Scenario(target);
  }

  @Test
  void columnsAndTablesAreFollowedInTheNextRound() {
    RunningJob job = startFollowing();

    follow(
        "ALTER TABLE user ADD city VARCHAR(9) NOT NULL DEFAULT 'Oslo' AFTER id, ADD KEY (city)",
        "ALTER TABLE user MODIFY name VARCHAR(99); UPDATE user SET name = REPEAT('x', 99), update_time = update_time WHERE id = 90",
        "ALTER TABLE user RENAME COLUMN name TO login",
        "ALTER TABLE user DROP age",
        "CREATE TABLE item (id INT PRIMARY KEY) SELECT 1 AS id");

    source.execute("DROP TABLE item");
    Await.untilAsserted(
        () ->
            assertThat(
                    target
                        .query("SELECT MAX(round) - MIN(round) FROM flink_periodic_rounds")
                        .number())
                .isGreaterThan(2));
    assertThat(target.table("item")).hasRows(row(1));
    assertThat(job.restarts()).isZero();
  }

  @Test
  @Tag(Tags.FAULTS)
  void changesThatTheOldValuesOrTheOldKeyDoNotSurvive() {
    startFollowing();

    follow(
        "UPDATE user SET name = NULL; ALTER TABLE user MODIFY name JSON",
        "ALTER TABLE user MODIFY id VARCHAR(9) COLLATE latin1_bin",
        "ALTER TABLE user RENAME COLUMN id TO code",
        "ALTER TABLE user ADD twice INT AS (age * 2), ADD kind ENUM('a', 'b') NOT NULL DEFAULT 'b'",
        "ALTER TABLE user MODIFY kind ENUM('b', 'c', 'a') NOT NULL",
        "ALTER TABLE user DROP PRIMARY KEY, ADD PRIMARY KEY (kind, code)",
        "ALTER TABLE user DROP PRIMARY KEY; INSERT INTO user (code, kind) VALUES ('1', 'b')",
        "ALTER TABLE user ADD id INT AUTO_INCREMENT PRIMARY KEY FIRST",
        "ALTER TABLE user CONVERT TO CHARACTER SET gbk",
        "ALTER TABLE user RENAME COLUMN code TO kind, RENAME COLUMN kind TO code",
        "ALTER TABLE user DROP id, ADD serial INT AUTO_INCREMENT PRIMARY KEY");
  }

  @Test
  @Tag(Tags.FAULTS)
  void rowsThatHoldTheUsersOwnValuesAreNotGivenUpForANewKey() {
    startFollowing();
    target.execute("ALTER TABLE user ADD note VARCHAR(9) DEFAULT 'mine'");
    to.awaitRounds(1);

    source.execute(
        """
        CREATE DATABASE %1$s_new;
        CREATE TABLE %1$s_new.user (PRIMARY KEY (code)) AS SELECT user.*, id + 1000 AS code FROM user;
        RENAME TABLE user TO %1$s_new.old, %1$s_new.user TO user;
        DROP DATABASE %1$s_new"""
            .formatted(source.name()));

    to.awaitWaiting("user", "delete its rows");
    assertThat(target.query("SELECT COUNT(note) FROM user")).hasRows(row(100));
    target.execute("DELETE FROM user");
    assertThat(target.query("SELECT COUNT(*) FROM user")).eventuallyHasRows(row(100));
  }

  /** The new default makes MySQL copy the table, so the new key fails before the lock is needed. */
  @Test
  @Tag(Tags.FAULTS)
  void aTargetKeepsItsRowsWhenItsAlterCannotFinish() throws SQLException {
    startFollowing();
    String reason;
    try (Connection reader = to.uncommitted("SELECT * FROM user")) {
      source.execute(
          """
          CREATE DATABASE %1$s_new;
          CREATE TABLE %1$s_new.user (PRIMARY KEY (code)) AS SELECT user.*, id + 1000 AS code FROM user;
          ALTER TABLE %1$s_new.user ADD twice INT DEFAULT (age * 2);
          RENAME TABLE user TO %1$s_new.old, %1$s_new.user TO user;
          DROP DATABASE %1$s_new"""
              .formatted(source.name()));

      reason = to.awaitWaiting("user", "DELETE FROM");
      assertThat(target.count("user")).isEqualTo(100);
      reader.rollback();
    }

    // The running job could be quicker than the ALTER that follows the DELETE.
    to.obey(reason.lines().filter(line -> line.contains("DELETE")).findFirst().orElseThrow());
    assertThat(target.query("SELECT code, age FROM user"))
        .eventuallyEquals(source.query("SELECT code, age FROM user"));
  }

  @Test
  void withoutAlterOneTableWaitsAndGoesOnAfterTheUsersStatement() {
    waitAndGoOn("the account lacks ALTER");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTargetOfTheUsersIsNeverAlteredAndNeedsNoOverwriteAfterwards() {
    source.grant("TRIGGER, ALTER", target.name() + ".*");
    target.execute("CREATE TABLE user LIKE " + source.name() + ".user");
    waitAndGoOn("could change or reject values").cancel();

    start("--rounds=1").awaitFinished();
  }

  private RunningJob waitAndGoOn(String cause) {
    source.execute("CREATE TABLE item (id INT PRIMARY KEY)");
    try (ConsoleLines console = new ConsoleLines()) {
      RunningJob job = start();
      to.awaitRounds(1);
      // MySQL gives a rebuilt table a new time of creation, in whole seconds.
      Await.until("a later second", () -> to.ledger("MIN(NOW() > table_created_at)").number() == 1);

      source.execute("ALTER TABLE user MODIFY age DECIMAL(5, 2)", "UPDATE user SET age = 1.25");
      assertThat(to.awaitWaiting("user", cause, "`age`")).doesNotContain("new column");
      console.await("; waiting: user");
      assertThat(job.metric("waitingTables")).isOne();
      source.execute("INSERT INTO item VALUES (1)");
      assertThat(target.table("item")).eventuallyHasRows(row(1));

      to.obey(console.await("  ALTER TABLE"));
      to.awaitRounds(2);
      ExactRows.assertCopied(source, target);
      assertThat(job.metric("waitingTables")).isZero();
      assertThat(to.ledger("COUNT(waiting)").number()).isZero();
      return job;
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aKillWhileTheTargetIsBeingAltered() throws SQLException {
    RunningJob job = startFollowing();
    try (Connection reader = to.uncommitted("SELECT * FROM user")) {
      source.execute(
          "ALTER TABLE user RENAME COLUMN name TO login, ADD city CHAR(4) DEFAULT 'Oslo', DROP age");
      from.awaitBlocked("ALTER TABLE%");
      flink.failOverJobManager(job);
      source.killJobConnections();
      reader.rollback();
    }
    to.awaitRounds(2);
    ExactRows.assertCopied(source, target);
  }

  /** There is only one round, so no later one can put right what the old definition rounded. */
  @Test
  @Tag(Tags.FAULTS)
  void aColumnThatGainsDigitsDuringTheFirstCopy() throws SQLException {
    source
        .grant("ALTER", target.name() + ".*")
        .execute("ALTER TABLE user MODIFY age DECIMAL(6, 2)");
    start("--rounds=1").awaitFinished();
    target.execute("DELETE FROM user");
    RunningJob job;
    try (Connection gate = to.uncommitted("LOCK TABLES user WRITE")) {
      job = start("--rounds=1");
      from.awaitBlocked("SELECT%");
      source.execute("ALTER TABLE user MODIFY age DECIMAL(8, 4)", "UPDATE user SET age = 1.2345");
      gate.abort(Runnable::run);
    }
    job.awaitFinished();
    ExactRows.assertCopied(source, target);
  }

  @Test
  @Tag(Tags.FAULTS)
  void threeHundredTablesCostAFewQueriesOfDefinitionsInARound() {
    source.execute(
        IntStream.range(1, 300)
            .mapToObj(i -> "CREATE TABLE t" + i + " (id INT PRIMARY KEY)")
            .toArray(String[]::new));
    start();
    to.awaitRounds(1);
    Query asked =
        source.query(
            "SELECT SUM(count_star) FROM performance_schema.events_statements_summary_by_digest"
                + " WHERE schema_name IN (?, ?) AND digest_text RLIKE 'information_schema|^SHOW|^PREPARE'",
            source.name(),
            target.name());
    long firstRound = to.ledger("MIN(round)").number();
    long before = asked.number();

    to.awaitRounds(2);

    long queries = asked.number() - before;
    assertThat(queries / (to.ledger("MIN(round)").number() - firstRound)).isBetween(1L, 15L);
  }

  /** Slices would take ten rounds to find what the next round must. */
  private RunningJob startFollowing() {
    source.grant("ALTER", target.name() + ".*");
    RunningJob job = start("--reconcile.rounds=9999", "--chunk.rows=10");
    to.awaitRounds(1);
    return job;
  }

  private void follow(String... changes) {
    for (String change : changes) {
      source.execute(change);
      Await.untilAsserted(
          () ->
              assertThat(to.ledger("COUNT(*)").number())
                  .isEqualTo(ExactRows.tables(source).size()));
      to.awaitRounds(1);
      for (String table : ExactRows.tables(source)) {
        assertThat(to.columnsOf(table))
            .as(change)
            .containsExactlyInAnyOrderElementsOf(from.columnsOf(table));
        String all = "SELECT " + String.join(", ", from.columnsOf(table)) + " FROM " + table;
        assertThat(target.query(all)).as(change).hasSameRowsAs(source.query(all));
      }
    }
  }

  private RunningJob start(String... more) {
    return flink.start(Scenario.job(from.allArgs(target, more)));
  }
}
