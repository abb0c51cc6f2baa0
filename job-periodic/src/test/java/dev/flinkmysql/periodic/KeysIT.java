package dev.flinkmysql.periodic;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Chunk bounds are values of the key, so every kind of key is a way to skip or repeat rows. */
@FlinkMySqlTest
class KeysIT {
  private static final int ROWS = 60;
  private static final int CHUNK_ROWS = 7;

  /** Each table's columns, and its n-th key. */
  private record Kind(String columns, String values) {}

  private static final Map<String, Kind> KINDS =
      Map.ofEntries(
          entry("sparse", single("BIGINT", "IF(n % 2, 1, -1) * CAST(1 << n AS SIGNED)")),
          entry(
              "unsigned", single("BIGINT UNSIGNED", "18446744073709551615 - CAST(n AS UNSIGNED)")),
          entry("zerofill", single("INT(6) ZEROFILL", "n")),
          entry(
              "decimal",
              single(
                  "DECIMAL(65, 30)",
                  "10000000000000000000000000000 + n * 0.000000000000000000000000000001")),
          entry("float", single("FLOAT", "n / 7")),
          entry("double", single("DOUBLE", "POW(1e10, n - 30) / 3")),
          entry("bit", single("BIT(64)", "~n")),
          entry("year", single("YEAR", "IF(n = 0, 0, 1990 + n)")),
          entry("date", single("DATE", "IF(n = 0, '0000-00-00', '1582-09-20' + INTERVAL n DAY)")),
          entry("time", single("TIME(6)", "SEC_TO_TIME((n - 30) * 99999.000001)")),
          entry("timestamp", single("TIMESTAMP(6)", "FROM_UNIXTIME(1730610000.5 + n * 150)")),
          entry("binary", single("BINARY(3)", "CHAR(255 - n, 39, 0)")),
          entry("varbinary", single("VARBINARY(70)", "REPEAT(x'00', n)")),
          entry(
              "any_case",
              single(
                  "VARCHAR(9)", "CONCAT(ELT(n % 6 + 1, 'a', 'B', 'é', 'Z', '''\\\\', '😀'), n)")),
          entry(
              "latin1",
              single(
                  "CHAR(9) COLLATE latin1_german2_ci",
                  "CONCAT(ELT(n % 3 + 1, 'ä', 'ß', 'Ab'), n)")),
          entry(
              "gbk", single("VARCHAR(9) CHARSET gbk", "CONCAT(ELT(n % 3 + 1, '中', '啊', '縗'), n)")),
          entry(
              "utf16", single("VARCHAR(9) CHARSET utf16", "CONCAT(ELT(n % 2 + 1, 'a', '😀'), n)")),
          entry("prefix", new Kind("k TEXT, PRIMARY KEY (k(2))", "CONCAT(n, ' and more') AS k")),
          entry("unique_only", new Kind("k INT NOT NULL UNIQUE", "n AS k")),
          entry(
              "composite",
              new Kind(
                  "a ENUM('z', 'y', 'x'), b VARCHAR(1), k INT, PRIMARY KEY (a, b, k DESC)",
                  "ELT(n % 3 + 1, 'x', 'y', 'z') AS a, IF(n % 2, 'a', 'A') AS b, n AS k")));

  @Test
  void everyRowIsReadOnceAndRepairedByItsKey(Database source, Database target, Flink flink) {
    source.grant("SELECT").grant(Scenario.TARGET_PRIVILEGES, target.name() + ".*");
    KINDS.forEach(
        (name, kind) ->
            source.execute(
                "SET sql_mode = 'STRICT_ALL_TABLES'",
                "CREATE TABLE `%s` (v INT, %s) SELECT n AS v, %s FROM %s"
                    .formatted(
                        name, kind.columns(), kind.values(), Scenario.numbers(0, ROWS - 1))));
    Flink.Wiring once =
        Scenario.job(
            source.args(
                "--source.table=*",
                "--target.url=" + target.url(),
                "--chunk.rows=" + CHUNK_ROWS,
                "--rounds=1"));

    flink.start(once).awaitFinished();
    ExactRows.assertCopied(source, target);
    assertEachTable(target, ROWS, 0);
    assertThat(chunksRead(source, "sparse")).isEqualTo(ROWS / CHUNK_ROWS + 1);

    for (String name : KINDS.keySet()) {
      source.execute(
          "DELETE FROM `" + name + "` WHERE v % 3 = 0",
          "UPDATE `" + name + "` SET v = -v WHERE v % 3 = 1");
    }
    flink.start(once).awaitFinished();
    ExactRows.assertCopied(source, target);
    assertEachTable(target, ROWS / 3, ROWS / 3);
  }

  private static Kind single(String type, String value) {
    return new Kind("k " + type + " PRIMARY KEY", value + " AS k");
  }

  /** The queries that fetched rows of the table. */
  private static long chunksRead(Database source, String table) {
    return source
        .query(
            "SELECT SUM(count_star) FROM performance_schema.events_statements_summary_by_digest"
                + " WHERE schema_name = DATABASE() AND digest_text LIKE ? AND sum_rows_sent > 0",
            "SELECT `v` %`" + table + "`%")
        .number();
  }

  private static void assertEachTable(Database target, int read, int deleted) {
    assertThat(
            target.query("SELECT target_table, rows_read, rows_deleted FROM flink_periodic_rounds"))
        .hasRows(KINDS.keySet().stream().map(name -> Row.row(name, read, deleted)).toList());
  }
}
