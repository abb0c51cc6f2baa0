package dev.flinkmysql.sql.tables;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsAddition;
import org.apache.flink.connector.jdbc.core.datastream.source.split.JdbcSourceSplit;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class ScanReaderIT {

  @Test
  void batchesAreAsLargeAsTheValuesAllowWhateverTheColumnsCouldHold(Database db) {
    db.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, doc JSON, body MEDIUMTEXT)",
        """
        INSERT INTO t WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 904)
        SELECT n, JSON_OBJECT('n', n), REPEAT('x', IF(n > 900, 1200000, 5)) FROM s""");
    MySql mysql = mysql(db);
    RowType row =
        RowType.of(
            new LogicalType[] {VarCharType.STRING_TYPE, VarCharType.STRING_TYPE},
            new String[] {"doc", "body"});
    TableMapping fields = TableMapping.of(table(mysql), row, ZoneOffset.UTC);
    ScanReader reader = new ScanReader(mysql, fields, new SimpleCounter());
    reader.handleSplitsChanges(
        new SplitsAddition<>(
            List.of(new JdbcSourceSplit("0", fields.query(List.of()), null, null))));

    List<Integer> sizes = new ArrayList<>();
    RecordsWithSplitIds<?> batch;
    do {
      batch = reader.fetch();
      int size = 0;
      while (batch.nextSplit() != null) {
        while (batch.nextRecordFromSplit() != null) {
          size++;
        }
      }
      sizes.add(size);
    } while (batch.finishedSplits().isEmpty());
    reader.close();

    assertThat(sizes).containsExactly(902, 2, 0);
  }

  @Test
  void everyRowIsInExactlyOnePartitionWhateverTheColumnsType(Database db) {
    db.execute(
        """
        CREATE TABLE t (id INT PRIMARY KEY, n INT, d DECIMAL(5, 2), f DOUBLE, u BIGINT UNSIGNED,
          day DATE, at DATETIME, y YEAR, text VARCHAR(9), e ENUM('b', 'a'), b BIT(8), j JSON);
        INSERT INTO t (id) VALUES (1);
        INSERT INTO t VALUES
          (2, -7, 5.50, 3.5, 0, '2026-01-02', '2026-01-02 03:04:05', 1999, 'abc', 'a', 0, '"x"'),
          (3, 4, 4.00, -1e300, 4, '1000-01-01', '9999-01-01', 2003, '4', 'b', 4, '4'),
          (4, 99, 10.01, 1e300, 18446744073709551615, NULL, NULL, 2155, '7.5x', 'b', 255, '[]')""");
    Table table = table(mysql(db));

    for (var column : table.columns()) {
      List<String> parts =
          ScanRanges.conditions(
              table,
              Configuration.fromMap(
                  Map.of(
                      "scan.partition.column", column.name(),
                      "scan.partition.num", "3",
                      "scan.partition.lower-bound", "1",
                      "scan.partition.upper-bound", "10")));

      assertThat(parts).hasSize(3);
      assertThat(
              parts.stream()
                  .flatMap(p -> db.query("SELECT id FROM t WHERE " + p).column().stream()))
          .as(column.name())
          .containsExactlyInAnyOrder("1", "2", "3", "4");
    }
  }

  private static MySql mysql(Database db) {
    return MySql.of(db.grant("SELECT").url(), db.username(), db.password());
  }

  private static Table table(MySql mysql) {
    return mysql.check(c -> Table.require(c, new TableName(mysql.database(), "t")));
  }
}
