package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * MySQL checks a unique key after every row, so two rows cannot swap values. One of them is first
 * given a spare value, which no other row has. The same transaction then gives it its real value.
 */
final class SpareValues {
  private SpareValues() {}

  /** One column for each index, among those that may change and for which there is a spare. */
  static List<Column> columns(List<Index> indexes, List<Column> changeable) {
    return indexes.stream()
        .flatMap(
            index ->
                changeable.stream()
                    .filter(c -> index.columns().contains(c.name()) && of(c, "0").isPresent())
                    .max(Comparator.comparing(c -> c.length() + c.precision()))
                    .stream())
        .distinct()
        .toList();
  }

  /** SQL for a value far from the usual ones, and another for each value of {@code serial}. */
  static Optional<String> of(Column column, String serial) {
    int unsigned = column.unsigned() ? 1 : 0;
    return Optional.ofNullable(
        switch (column.dataType()) {
          case "tinyint" -> (1L << (7 + unsigned)) - 1 + " - " + serial;
          case "smallint" -> (1L << (15 + unsigned)) - 1 + " - " + serial;
          case "mediumint" -> (1L << (23 + unsigned)) - 1 + " - " + serial;
          case "int" -> Integer.MAX_VALUE + " - " + serial;
          case "bigint" -> Long.MAX_VALUE + " - " + serial;
          case "decimal" ->
              "(1%s - %s) / 1%s"
                  .formatted("0".repeat(column.precision()), serial, "0".repeat(column.scale()));
          case "date", "datetime" -> "DATE '9999-12-31' - INTERVAL " + serial + " DAY";
          case "timestamp" -> "TIMESTAMP '2038-01-18 00:00:00' - INTERVAL " + serial + " SECOND";
          case "time" -> "SEC_TO_TIME(3000000 - " + serial + ")";
          case "char", "varchar", "binary", "varbinary", "text", "blob" ->
              "RIGHT(CONCAT('~', CONV(%s, 10, 36), '~'), %s)".formatted(serial, column.length());
          // Not for other types: ON UPDATE CASCADE would hand a NULL to the children for good.
          default -> column.nullable() ? "NULL" : null;
        });
  }
}
