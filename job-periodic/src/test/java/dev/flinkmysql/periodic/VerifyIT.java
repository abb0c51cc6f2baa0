package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.Tags;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code verify}, on targets that something else filled, by an account that has only SELECT. */
@FlinkMySqlTest
class VerifyIT {
  private Database source;
  private Database target;
  private Scenario from;

  @BeforeEach
  void createUsersAndACopy(Database source, Database target) {
    this.source = source;
    this.target = target;
    from = Scenario.create(source).addUsers(1, 1_000);
    source
        .execute("REVOKE ALL ON * FROM " + source.username())
        .grant("SELECT")
        .grant("SELECT", target.name() + ".*");
    copy("user");
  }

  @Test
  void missingExtraAndDifferentRowsAreCountedAndTheirFirstKeysShown() {
    assertThat(verify())
        .containsExactly(
            "user: equal. 1,000 rows, 0 missing, 0 extra, 0 different", "Equal: 1 of 1 tables.");

    target.execute(
        "DELETE FROM user WHERE id % 100 = 0",
        "INSERT INTO user (id) VALUES (-1), (5000)",
        "UPDATE user SET name = UPPER(name), update_time = update_time WHERE id = 7");
    List<Row> before = target.table("user").rows();

    assertThat(verify())
        .containsExactly(
            "user: NOT equal. 1,000 rows, 10 missing, 2 extra, 1 different",
            "  missing: id = 100; id = 200; id = 300; id = 400; id = 500; ...",
            "  extra: id = -1; id = 5000",
            "  different: id = 7",
            "Not equal: 1 of 1 tables.");
    assertThat(target.table("user")).hasRows(before);
    assertThat(ExactRows.tables(target)).containsExactly("user");
  }

  @Test
  void theSelectionCountsAsItDoesForTheMirror() {
    target.execute("DELETE FROM user WHERE age >= 50", "ALTER TABLE user DROP name");

    assertThat(verify("--source.exclude=user.name", "--source.where.user=age < 50"))
        .last()
        .isEqualTo("Equal: 1 of 1 tables.");
    assertThat(verify("--source.exclude=user.name", "--source.where.user=age < 49").get(0))
        .contains("0 missing, 11 extra, 0 different");
  }

  @Test
  void columnsThatDifferAreNamedAndRowsAreStillComparedByValue() {
    source.execute(
        "CREATE TABLE absent (id INT PRIMARY KEY) SELECT 1 AS id",
        "ALTER TABLE user ADD city TEXT");
    target.execute(
        "ALTER TABLE user MODIFY name VARCHAR(40) CHARSET utf16, MODIFY age DECIMAL(9, 2), MODIFY update_time DATETIME(3), ADD op CHAR(1)",
        "UPDATE user SET age = 5.01 WHERE id = 5");

    assertThat(String.join("\n", verify()))
        .contains(
            "absent: NOT equal. 1 rows, 1 missing",
            "the target does not exist",
            "user: NOT equal. 1,000 rows, 0 missing, 0 extra, 1 different",
            "different: id = 5",
            "lacks the column `city`",
            "`age` int NULL is `age` decimal(9,2) NULL",
            "not compared: the target's column `op`");
  }

  @Test
  void widerTypesAreEqualAndARowWithANullKeyIsExtra() {
    target.execute(
        "ALTER TABLE user DROP PRIMARY KEY, MODIFY id BIGINT NULL, MODIFY age DECIMAL(14, 2), MODIFY name TEXT,"
            + " MODIFY update_time TIMESTAMP(3) NULL");
    assertThat(verify()).last().isEqualTo("Equal: 1 of 1 tables.");

    target.execute("INSERT INTO user (id) VALUES (NULL)");
    assertThat(verify().get(0))
        .isEqualTo("user: NOT equal. 1,000 rows, 0 missing, 1 extra, 0 different");
  }

  @Test
  void aKeyOfAnotherCollationAndAKeyThatTheTargetHoldsTwice() {
    source.execute(
        "UPDATE user SET name = IF(id % 2, UPPER(name), name)",
        "ALTER TABLE user DROP PRIMARY KEY, ADD PRIMARY KEY (name)");
    target.execute("DROP TABLE user");
    copy("user");
    target.execute(
        "ALTER TABLE user DROP PRIMARY KEY, MODIFY name VARCHAR(40) NOT NULL COLLATE utf8mb4_bin");
    assertThat(verify().get(0)).startsWith("user: equal");

    target.execute("INSERT INTO user SELECT * FROM user WHERE id = 2");
    assertThat(verify()).contains("  different: name = 'user 2'");
  }

  @Test
  void rowsWithNoKeyAreCountedWithTheirRepeats() {
    source.execute(
        "CREATE TABLE visit (page CHAR(1))", "INSERT INTO visit VALUES ('a'), ('a'), ('a'), ('b')");
    copy("visit");
    assertThat(verify("--source.table=visit").get(0)).startsWith("visit: equal");

    target.execute("UPDATE visit SET page = 'b' WHERE page = 'a' LIMIT 2");
    assertThat(verify("--source.table=visit").get(0))
        .isEqualTo("visit: NOT equal. 4 rows, 2 missing, 2 extra, 0 different");
  }

  /**
   * One thread reads the tables in order of name, so user has had its first reading at the gate.
   */
  @Test
  void aDifferenceThatIsGoneAtTheSecondReadingIsNotReported() throws Exception {
    source.execute("CREATE TABLE zone (id INT PRIMARY KEY)");
    copy("zone");
    source.execute("UPDATE user SET age = 200, update_time = update_time WHERE id = 7");
    CompletableFuture<List<String>> report;
    try (Connection gate = new Scenario(target).uncommitted("LOCK TABLES zone WRITE")) {
      report = CompletableFuture.supplyAsync(() -> verify("-Dparallelism.default=1"));
      from.awaitBlocked("SELECT%zone%");
      target.execute("UPDATE user SET age = 200, update_time = update_time WHERE id = 7");
      gate.abort(Runnable::run);
    }
    assertThat(report.get()).last().isEqualTo("Equal: 2 of 2 tables.");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aLongVerificationShowsItsProgress() {
    // The line needs InnoDB's estimate of the rows, which a background thread may not have made
    // yet.
    source.execute("ANALYZE TABLE user");
    try (ConsoleLines console = new ConsoleLines()) {
      verify("--source.where.user=id % 100 <> 1 OR SLEEP(0.7) = 0", "-Dparallelism.default=1");
      assertThat(console.await("verifying:"))
          .matches("verifying: \\d+ of about [\\d,]+ rows done, \\d+ rows/s, \\d+ s left");
    }
  }

  private void copy(String table) {
    String original = source.name() + "." + table;
    target.execute(
        "CREATE TABLE " + table + " LIKE " + original,
        "INSERT INTO " + table + " SELECT * FROM " + original);
  }

  private List<String> verify(String... more) {
    String[] args =
        Stream.concat(
                Stream.of("--source.table=*", "--target.url=" + target.url(), "--chunk.rows=100"),
                Stream.of(more))
            .toArray(String[]::new);
    return Scenario.verify(source.args(args)).stream()
        .map(line -> line.replace(target.name() + ".", ""))
        .toList();
  }
}
