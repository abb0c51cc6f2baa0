package dev.flinkmysql.sql;

import static dev.flinkmysql.sql.Scripts.rows;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.Tags;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A widened integer returns to its ordinary type wherever its width would change the answer. */
@FlinkMySqlTest
class OrdinaryTypesIT {
  private static final String VIEWS =
      """
      USE CATALOG mysql;
      CREATE TEMPORARY VIEW totals AS SELECT SUM(big) AS n, SUM(huge) AS h, AVG(id) AS a FROM t;
      CREATE TEMPORARY VIEW shifted AS SELECT id, id + 1 AS n, huge * 2 AS h, PROCTIME() AS p FROM t;
      """;

  private Database db;
  private Scripts scripts;

  @BeforeEach
  void tables(Flink flink, Database database) {
    db =
        database
            .grant(Scripts.PRIVILEGES)
            .execute(
                """
                CREATE TABLE t (id INT PRIMARY KEY, qty INT, big BIGINT, huge INT, fx DECIMAL(20, 10),
                  rate DECIMAL(18, 8), d DATETIME(3));
                INSERT INTO t VALUES
                  (1, 2, 300, 2000000000, 0.0000000777, 0.00000123, '2026-01-02 03:04:05'),
                  (2, 2, 8, 2000000000, 0.0000000777, 0.00000123, '2026-01-02 03:04:06')""");
    scripts = new Scripts(flink, db);
  }

  private List<Row> select(String query) {
    return rows(scripts.run(VIEWS + query));
  }

  @Test
  void aDecimalResultKeepsItsDigitsAlsoWhereTheIntegerNeedsMoreBits() {
    assertThat(
            select(
                """
                SELECT MAX((qty + 1) * fx), SUM(big) * MAX(rate), SUM(huge) * MAX(fx), AVG(qty + 1) * MAX(fx),
                  CASE WHEN COUNT(*) = 0 THEN SUM(big) ELSE MAX(fx) END, COALESCE(MAX(fx), SUM(big))
                FROM t"""))
        .containsExactly(
            row(
                "0.0000002331",
                "0.00037884",
                "310.8000000000",
                "0.0000002331000000",
                "0.0000000777",
                "0.0000000777"));
  }

  @Test
  void aViewsSumIsAnIntegerAndItsAverageAFraction() {
    assertThat(
            select(
                """
                SELECT n / 60, PRINTF('%d', n), TIMESTAMP '2026-01-01 00:00:00' + n * INTERVAL '1' SECOND,
                  COALESCE(h, 0), a / 2 = 0.75, PRINTF('%.1f', CAST(a AS DOUBLE)), REPEAT('*', a)
                FROM totals"""))
        .containsExactly(row(5, 308, "2026-01-01 00:05:08", 4_000_000_000L, true, "1.5", "**"));
    assertThat(select("SELECT MIN(d) + SUM(big) * INTERVAL '1' SECOND FROM t"))
        .containsExactly(row("2026-01-02 03:09:13"));
  }

  @Test
  void arithmeticInAViewOrAComputedColumnGivesAnIndexAndAnElement() {
    String uses = "SELECT ARRAY[7, 8, 9][n], ARRAY_CONTAINS(ARRAY[1, 2], n) FROM %s ORDER BY id";
    String computed = "CREATE TABLE t (id INT, n AS id + 1) " + Scripts.jdbc("t") + ";";

    assertThat(select(uses.formatted("shifted"))).containsExactly(row(8, true), row(9, false));
    assertThat(rows(scripts.run(computed + uses.formatted("t"))))
        .containsExactly(row(8, true), row(9, false));
  }

  @Test
  void arithmeticInAViewGivesTheKeyOfALookup() {
    assertThat(
            select(
                "SELECT s.id, t.big FROM shifted s JOIN t FOR SYSTEM_TIME AS OF s.p ON t.id = s.n"))
        .containsExactly(row(1, 8));
  }

  @Test
  void arithmeticInMatchRecognizeIsExact() {
    assertThat(
            rows(
                scripts.run(
                    """
                    CREATE TABLE t (id INT, huge INT, big BIGINT, fx DECIMAL(20, 10), d TIMESTAMP(3), WATERMARK FOR d AS d - INTERVAL '1' HOUR) %s;
                    SELECT * FROM t MATCH_RECOGNIZE (
                      ORDER BY d
                      MEASURES B.id - A.id AS step, A.huge + B.huge AS two, SUM(huge) AS total, AVG(id) AS mean,
                        SUM(big) / 60 AS minutes, (B.id + 1) * A.fx AS worth, LAST(B.id * 2) + 1 AS odd,
                        ARRAY[7, 8][A.id + 1] AS picked, VAR_POP(id) AS spread
                      PATTERN (A B)
                      DEFINE A AS A.huge * 2 > 0, B AS B.id = LAST(A.id) + 1 AND SUM(huge) > 0)"""
                        .formatted(Scripts.jdbc("t")))))
        .containsExactly(
            row(1, 4_000_000_000L, 4_000_000_000L, "1.500000", 5, "0.0000002331", 5, 8, "0.25"));
  }

  /** The generated expressions of {@link PlainFlinkIT} found these. */
  @Test
  void aWideValuePassesFunctionsThatFailOverSomeDecimals() {
    assertThat(
            select(
                """
                SELECT FLOOR(SUM(big)), GREATEST(NULLIF(MAX(rate), MAX(rate)), SUM(qty)),
                  LEAST(NULLIF(SUM(big), 308), 1e0) FROM t"""))
        .containsExactly(row(308, null, null));
  }

  @Test
  void aFractionIsNotRoundedToEqualAWideValue() {
    assertThat(
            select(
                """
                SELECT n * 2 = 616.3, 616.3 <> n * 2, n * 2 = 616.0, NULLIF(n * 2, 616.3),
                  CASE n * 2 WHEN 616.3 THEN 'same' END, n * 2 IN (SELECT qty + 614.3 FROM t)
                FROM totals"""))
        .containsExactly(row(false, true, true, 616, null, false));
  }

  @Test
  void aValueThatItsOrdinaryTypeCannotHoldFails() {
    assertThat(scripts.failure(VIEWS + "SELECT ARRAY_CONTAINS(ARRAY[1], h) FROM shifted"))
        .contains("4000000000 is out of range");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aUnionKeepsItsDigitsOrIsRefused() {
    String union = "SELECT %s UNION ALL SELECT MAX(fx) FROM t";

    assertThat(select(union.formatted("SUM(big) FROM t")))
        .containsExactlyInAnyOrder(row("308.0000000000"), row("0.0000000777"));
    assertThat(scripts.refusal(VIEWS + union.formatted("n FROM totals"))).contains("CAST them");
  }

  @Test
  @Tag(Tags.FAULTS)
  void oneTextMayHaveTwoTypesAndAListOfNamesIsNoCall() {
    assertThat(
            select(
                """
                WITH x (k) AS (SELECT qty FROM t), y (k) AS (SELECT MAX(rate) FROM t),
                  z (k) AS (SELECT k + 1 FROM y)
                SELECT x.k + 1, SUM(z.k + 1), ARRAY[7, 8, 9][x.k + 1] FROM x, z GROUP BY x.k + 1"""))
        .containsExactly(row(3, "4.00000246", 9));
    assertThat(select("SELECT AVG(id) AS id, SUM(id * 2) FROM t GROUP BY qty ORDER BY id * 2"))
        .containsExactly(row("1.500000", 6));
  }
}
