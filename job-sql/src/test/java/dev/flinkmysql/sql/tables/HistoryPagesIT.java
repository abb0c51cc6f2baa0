package dev.flinkmysql.sql.tables;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.sql.tables.HistoryPages.Entry;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.time.ZoneOffset;
import java.util.List;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class HistoryPagesIT {
  private static final String[] KEYS = {
    "BIGINT UNSIGNED: 0 | 9223372036854775808 | 18446744073709551614 | 18446744073709551615",
    "INT(5) ZEROFILL: 1 | 10 | 9",
    "DECIMAL(40, 20): -1.5 | 1.00000000000000000001 | 1.00000000000000000002",
    "FLOAT: 0.1 | 16777216 | 16777218 | -1e30",
    "DOUBLE: 0.1 | 0.30000000000000004 | 0.3 | 1e300",
    "VARCHAR(9): '' | 'a' | 'B' | 'a ' | 'é' | '😀' | 'it''s' | '\\\\'",
    "VARCHAR(9) CHARACTER SET latin1: 'z' | 'å' | 'A' | x'81'",
    "CHAR(9) CHARACTER SET utf16: 'z' | 'å' | 'B' | '😀'",
    "VARBINARY(9): x'' | x'00' | x'0000' | x'ff' | x'27'",
    "BINARY(2): x'00' | x'ff' | x'0001'",
    "ENUM('z', 'a', '1'): 'z' | 'a' | 3",
    "BIT(64): 0 | 1 | 18446744073709551615",
    "YEAR: 0 | 1999 | 2155",
    "TIME(6): '-838:00:00' | '-00:00:00.000001' | '100:00:00'",
    "DATETIME(6): '1000-01-01' | '2026-01-02 03:04:05.000001' | '2026-01-02 03:04:05.000002'",
    "TIMESTAMP: '2026-10-25 00:30:00+00:00' | '2026-10-25 01:15:00+00:00' | '2026-10-25 01:30:00+00:00'"
  };

  @Test
  void aRestartAfterAnyRowGivesExactlyTheRestWhateverTheKeysType(Database db) {
    MySql mysql =
        MySql.of(db.grant("SELECT").useDaylightSaving().url(), db.username(), db.password())
            .with("characterSetResults", "UTF-8");
    for (String key : KEYS) {
      String[] parts = key.split(": ", 2);
      db.execute(
          """
          DROP TABLE IF EXISTS t;
          CREATE TABLE t (k %s, half INT, n INT AUTO_INCREMENT UNIQUE, PRIMARY KEY (k, half));
          INSERT INTO t (k, half) VALUES (%s, 1), (%s, 2)"""
              .formatted(
                  parts[0],
                  parts[1].replace(" | ", ", 1), ("),
                  parts[1].replace(" | ", ", 2), (")));
      Table table = mysql.check(c -> Table.require(c, new TableName(db.name(), "t")));
      RowType row = new RowType(List.of(new RowType.RowField("n", new IntType())));
      History history =
          History.of(mysql, table, TableMapping.of(table, row, ZoneOffset.UTC), List.of());

      List<Entry> all = firstPage(history, HistoryPosition.START);
      assertThat(all).as(key).hasSize((int) db.count("t"));
      for (int i = 0; i < all.size(); i++) {
        assertThat(firstPage(history, all.get(i).position()))
            .as(key)
            .isEqualTo(all.subList(i + 1, all.size()));
      }
    }
  }

  private static List<Entry> firstPage(History history, HistoryPosition after) {
    HistoryPages pages = new HistoryPages(history, new SimpleCounter());
    List<Entry> page = pages.after(after);
    pages.close();
    return page;
  }
}
