package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlProxy;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.Tags;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each statement is planned with its own tables and columns, or the script fails. */
@FlinkMySqlTest
class PlanningIT {
  private static final int NO_BACKEND = 2003;
  private static final int ACCESS_DENIED = 1045;

  private Database db;
  private Scripts scripts;

  @BeforeEach
  void grant(Flink flink, Database database) {
    db = database.grant(Scripts.PRIVILEGES);
    scripts = new Scripts(flink, db);
  }

  @Test
  void twoInsertsIntoOneTableEachHaveTheirOwnColumnsAndKey() {
    db.execute(
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name CHAR(3), n INT DEFAULT 9)",
        "INSERT INTO t VALUES (1, 'old', 0)");
    String upsert = "INSERT INTO t (id, n) VALUES (1, 5);\n";
    String append = "INSERT INTO t (name) VALUES ('new');\n";

    scripts.run(
        "USE CATALOG mysql;\nEXECUTE STATEMENT SET BEGIN\n%sEND;\nBEGIN STATEMENT SET;\n%sEND;"
            .formatted(upsert + append, append + upsert));

    assertThat(db.query("SELECT name, n FROM t"))
        .hasRows(row("old", 5), row("new", 9), row("new", 9));
  }

  @Test
  void aMistakeInAStatementSetIsReportedAtItsLine() {
    db.execute("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT)");

    assertThat(
            scripts.refusal(
                """
                USE CATALOG mysql;
                EXECUTE STATEMENT SET BEGIN
                INSERT INTO t (id, n) VALUES (1, 5);
                INSERT INTO t (n)
                  SELECT missing FROM t;
                END;
                """))
        .contains("test.sql:5: ", "missing");
    assertThat(scripts.refusal("SELECT 1;\nBEGIN STATEMENT SET; END;")).contains("test.sql:2: ");
  }

  /** Without its catalog, the query would read the table of that name in the job's own database. */
  @ParameterizedTest
  @ValueSource(ints = {NO_BACKEND, ACCESS_DENIED})
  @Tag(Tags.FAULTS)
  void aCatalogThatFailsOnceNeverLeavesAReportToAnotherTable(
      int error, Database own, Database other) {
    db.execute("CREATE TABLE sales (n INT); INSERT INTO sales VALUES (1)");
    other.grant("SELECT").execute("CREATE TABLE sales (n INT); INSERT INTO sales VALUES (2)");

    failEachLoginInTurn(other, error, 1, "USE CATALOG far;\nSELECT n FROM sales", row(2));
  }

  /** A query that is not widened would wrap its sum. */
  @Test
  void anOutageWhileTypesAreWidenedNeverLeavesASumNarrow(Database own, Database other) {
    other
        .grant("SELECT")
        .execute("CREATE TABLE sales (n INT); INSERT INTO sales VALUES (2e9), (2e9)");

    failEachLoginInTurn(
        other,
        NO_BACKEND,
        2,
        "SELECT SUM(n) FROM far.`%s`.sales".formatted(other.name()),
        row(4_000_000_000L));
  }

  @Test
  void aViewThatFailsInARoundNeverLeavesAReportToTheTableOfItsName() {
    db.execute(
        "CREATE TABLE base (n INT); INSERT INTO base VALUES (2)",
        "CREATE TABLE sales (n INT); INSERT INTO sales VALUES (1)",
        "CREATE TABLE report (n INT)");
    String script =
        """
        USE CATALOG mysql;
        CREATE TEMPORARY VIEW sales AS SELECT n FROM base;
        INSERT OVERWRITE report SELECT n FROM sales;
        """;
    Scripts.Started rounds = scripts.start(Scripts.file(script), "--interval", "2 s");
    assertThat(db.table("report")).eventuallyHasRows(row(2));

    db.execute("ALTER TABLE base RENAME COLUMN n TO m");

    Await.until(
        "a round to fail or go wrong",
        () -> rounds.end().isDone() || db.table("report").rows().contains(row(1)));
    assertThat(db.table("report")).hasRows(row(2));
    assertThat(catchThrowable(rounds.end()::join)).hasMessageContaining("'n'");
  }

  /**
   * Runs the script once for each login to the catalog {@code far}. That login fails, and as many
   * in a row as {@code length} says. Each run must fail with that cause, or give the right row.
   */
  private void failEachLoginInTurn(
      Database far, int error, int length, String statements, Row right) {
    try (MySqlProxy proxy = new MySqlProxy(far.server())) {
      String script =
          """
          USE CATALOG mysql;
          CREATE CATALOG far WITH ('type' = 'jdbc', 'base-url' = '%s', 'username' = '%s', 'password' = '%s');
          %s"""
              .formatted(proxy.url(far), far.username(), far.password(), statements);
      assertThat(Scripts.rows(scripts.run(script))).containsExactly(right);
      int logins = proxy.logins();
      for (int failing = 1; failing <= logins; failing++) {
        int number = failing;
        proxy.answerLogins(login -> login >= number && login < number + length ? error : 0);
        String[] output = {""};
        Throwable failure = catchThrowable(() -> output[0] = scripts.run(script));
        if (failure == null) {
          assertThat(Scripts.rows(output[0])).as("login %s failed", number).containsExactly(right);
        } else {
          assertThat(failure).as("login %s failed", number).hasMessageContaining("no backend");
        }
      }
    }
  }
}
