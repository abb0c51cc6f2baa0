package dev.flinkmysql.sql;

import static dev.flinkmysql.sql.Scripts.rows;
import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Integer results that plain Flink gets wrong. */
@FlinkMySqlTest
class NumbersIT {
  private Database db;
  private Scripts scripts;

  @BeforeEach
  void tables(Flink flink, Database database) {
    db =
        database
            .grant(Scripts.PRIVILEGES)
            .execute(
                """
        CREATE TABLE t (id INT PRIMARY KEY, n INT, big BIGINT, d DATETIME, name VARCHAR(9));
        INSERT INTO t VALUES
          (1, 2000000000, 9000000000000000000, '2026-01-02 03:04:05', 'abcdef'),
          (2, 2000000000, 9000000000000000002, '2026-01-02 03:04:06', 'ghijkl')""");
    scripts = new Scripts(flink, db);
  }

  @ParameterizedTest
  @ValueSource(strings = {"batch", "streaming"})
  void aggregatesAreTrueAlsoInWindowsAndViews(String mode) {
    db.execute(
        """
        CREATE TABLE whole (id INT PRIMARY KEY, s BIGINT, b DECIMAL(30), p BIGINT, a DECIMAL(9, 2), sd DOUBLE, v DOUBLE, small INT);
        CREATE TABLE windowed LIKE whole; CREATE TABLE so_far LIKE whole""");
    String aggregates =
        "SUM(n)%1$s, SUM(big)%1$s, SUM(n * id)%1$s, AVG(id)%1$s, STDDEV_POP(big)%1$s, VAR_SAMP(id)%1$s, SUM(id)%1$s";
    scripts.run(
        """
        SET 'execution.runtime-mode' = '%s';
        CREATE TABLE timed (id INT, n INT, big BIGINT, d TIMESTAMP(3), WATERMARK FOR d AS d - INTERVAL '1' HOUR) %s;
        CREATE VIEW totals AS SELECT 1, %s FROM timed;
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO mysql.%s.whole SELECT * FROM totals;
          INSERT INTO mysql.%4$s.windowed SELECT 1, %3$s
            FROM TABLE(TUMBLE(TABLE timed, DESCRIPTOR(d), INTERVAL '1' DAY)) GROUP BY window_start, window_end;
          INSERT INTO mysql.%4$s.so_far SELECT id, %5$s FROM timed WINDOW w AS (ORDER BY d);
        END"""
            .formatted(
                mode,
                Scripts.jdbc("t"),
                aggregates.formatted(""),
                db.name(),
                aggregates.formatted(" OVER w")));

    for (String table : List.of("whole", "windowed", "so_far")) {
      assertThat(
              db.query(
                  "SELECT s, b, p, a, sd, v, small FROM " + table + " ORDER BY id DESC LIMIT 1"))
          .hasRows(
              row(4_000_000_000L, "18000000000000000002", 6_000_000_000L, "1.50", 1, "0.5", 3));
    }
  }

  @Test
  void theVarianceOfDecimalsIsTrueAtAnyScale() {
    String half = "VAR_POP(CAST(id AS DECIMAL(20, %s)))";
    assertThat(
            rows(
                scripts.run(
                    "USE CATALOG mysql; SELECT %s, %s, %s FROM t"
                        .formatted(half.formatted(0), half.formatted(2), half.formatted(9)))))
        .containsExactly(row("0.25", "0.25", "0.25"));
  }

  @Test
  void arithmeticNeverWrapsAndStillFitsWhereAnIntIsNeeded() {
    assertThat(
            rows(
                scripts.run(
                    """
        USE CATALOG mysql;
        SELECT n + n, -n - n, n * 3 / 7, SUBSTRING(name, id + 1, id * 2), ARRAY[7, 8][id + 1],
          d + (id + 1) * INTERVAL '1' DAY, TIMESTAMPADD(DAY, id * 2, d), CASE WHEN n * 2 > 0 THEN 'yes' END
        FROM t WHERE id = 1 AND n + n > 0""")))
        .containsExactly(
            row(
                4_000_000_000L,
                -4_000_000_000L,
                857_142_857,
                "bc",
                8,
                "2026-01-04 03:04:05",
                "2026-01-04 03:04:05",
                "yes"));
    assertThat(scripts.failure("USE CATALOG mysql; SELECT big + big FROM t"))
        .contains("out of range for BIGINT");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSumThatItsColumnCannotHoldFailsAndASettingKeepsFlinksTypes() {
    String script =
        "USE CATALOG mysql; CREATE TEMPORARY TABLE narrow (id INT, n INT) %s; INSERT INTO narrow SELECT 3, SUM(n) FROM t"
            .formatted(Scripts.jdbc("t"));
    assertThat(scripts.failure(script)).contains("4000000000 is out of range");

    scripts.run("SET 'sql.exact-integers' = 'false';" + script);
    assertThat(db.query("SELECT n FROM t WHERE id = 3")).hasRows(row(-294_967_296));
  }

  @Test
  void aDatePatternInMySqlsStyleIsRefusedWithFlinksSpelling() {
    assertThat(
            scripts.refusal(
                "USE CATALOG mysql;\nSELECT COUNT(*) FROM t\nGROUP BY DATE_FORMAT(d, '%Y-%m')"))
        .contains("test.sql:3", "Write 'yyyy-MM'");
    assertThat(scripts.refusal("SELECT str_to_date('1', '%d.%m.%y at %H:%i')"))
        .contains("'dd.MM.yy ''at'' HH:mm'", "TO_TIMESTAMP");
  }

  @Test
  void aYearOfWeeksAndADayOfTheYearAreRefusedInADatesPattern() {
    String format = "SELECT DATE_FORMAT(TIMESTAMP '2025-12-30 00:00:00', %s)";
    assertThat(scripts.refusal(format.formatted("'YYYY-MM-dd'")))
        .contains("test.sql:1", "Write yyyy");
    assertThat(scripts.refusal(format.formatted("'yyyy-MM-DD'"))).contains("dd for the day");

    assertThat(
            rows(
                scripts.run(
                    """
                    SELECT DATE_FORMAT(d, 'YYYY-ww'), DATE_FORMAT(d, 'yyyy-DDD'), DATE_FORMAT(d, '''DAY'' MM'),
                      DATE_FORMAT(d, CASE WHEN unit = 'YEAR' THEN 'yyyy' ELSE 'MM' END),
                      TO_TIMESTAMP_LTZ('2025-06-30', 'yyyy-MM-dd', 'America/New_York')
                    FROM (VALUES (TIMESTAMP '2025-06-18 00:00:00', 'YEAR')) AS v (d, unit)""")))
        .extracting(row -> row(row.get(0), row.get(1), row.get(2), row.get(3)))
        .containsExactly(row("2025-25", "2025-169", "DAY 06", "2025"));
  }

  /** The table of differences in docs/sql.md gives this way to write MySQL's. */
  @Test
  void weeksAreCountedAsInMySqlsModeThree() {
    db.execute("UPDATE t SET d = IF(id = 1, '2025-12-30', '2027-01-01')");

    assertThat(rows(scripts.run("USE CATALOG mysql; SELECT WEEK(d) FROM t ORDER BY id")))
        .isEqualTo(db.query("SELECT WEEK(d, 3) FROM t ORDER BY id").rows())
        .containsExactly(row(1), row(53));
    assertThat(db.query("SELECT WEEK(d) FROM t ORDER BY id")).hasRows(row(52), row(0));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aBooleanIsStoredAsZeroOrOne(boolean exact) {
    db.execute("CREATE TABLE flags (id INT PRIMARY KEY, flag BOOLEAN, b BIT(1))");
    scripts.run(
        """
        SET 'sql.exact-integers' = '%s';
        USE CATALOG mysql;
        INSERT INTO flags SELECT id, id > 1 AS later, id > 1 FROM t ORDER BY id LIMIT 2;
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO flags VALUES (3, TRUE, TRUE), (4, CAST(NULL AS BOOLEAN), FALSE);
          INSERT INTO flags (flag, id) SELECT FALSE, 5;
        END"""
            .formatted(exact));

    assertThat(db.query("SELECT id, flag, b + 0 FROM flags ORDER BY id"))
        .hasRows(row(1, 0, 0), row(2, 1, 1), row(3, 1, 1), row(4, null, 0), row(5, 0, null));
  }
}
