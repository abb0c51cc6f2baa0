package dev.flinkmysql.sql.tables;

import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SCAN_PARTITION_COLUMN;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SCAN_PARTITION_LOWER_BOUND;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SCAN_PARTITION_NUM;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SCAN_PARTITION_UPPER_BOUND;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.ColumnReader;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.configuration.ReadableConfig;

/**
 * Splits a scan by {@code scan.partition.*}. The bounds only say where to cut: the first and last
 * parts are open-ended, and each cut is both a {@code <} and a {@code >=}, so every row is in
 * exactly one part.
 */
final class ScanRanges {
  private ScanRanges() {}

  /** A condition for each part. Without the options, one that every row meets. */
  static List<String> conditions(Table table, ReadableConfig options) {
    if (options.getOptional(SCAN_PARTITION_COLUMN).isEmpty()) {
      return List.of("TRUE");
    }
    Column column = ColumnReader.of(table, options.get(SCAN_PARTITION_COLUMN)).column();
    List<Long> cuts =
        cuts(
            options.get(SCAN_PARTITION_LOWER_BOUND),
            options.get(SCAN_PARTITION_UPPER_BOUND),
            options.get(SCAN_PARTITION_NUM));
    if (cuts.isEmpty()) {
      return List.of("TRUE");
    }
    // MySQL would try to read a cut as a date or a year, and may then find both sides false.
    boolean number = column.dataType().matches("(tiny|small|medium|big)?int|decimal|float|double");
    String value = number ? column.sql() : column.sql() + " + 0";
    List<String> parts = new ArrayList<>();
    parts.add("(" + value + " IS NULL OR " + value + " < " + cuts.get(0) + ")");
    for (int i = 0; i < cuts.size(); i++) {
      String from = value + " >= " + cuts.get(i);
      parts.add(i + 1 < cuts.size() ? from + " AND " + value + " < " + cuts.get(i + 1) : from);
    }
    return parts;
  }

  /** Where each part but the first begins, in ascending order. */
  static List<Long> cuts(long lower, long upper, int parts) {
    if (lower > upper || parts < 1) {
      throw new Refusal(
          "Give a scan.partition.num of at least 1, and a lower-bound that is not above the upper-bound.");
    }
    BigInteger first = BigInteger.valueOf(lower);
    BigInteger width = BigInteger.valueOf(upper).subtract(first).add(BigInteger.ONE);
    BigInteger count = width.min(BigInteger.valueOf(parts));
    return IntStream.range(1, count.intValue())
        .mapToObj(i -> first.add(width.multiply(BigInteger.valueOf(i)).divide(count)).longValue())
        .toList();
  }
}
