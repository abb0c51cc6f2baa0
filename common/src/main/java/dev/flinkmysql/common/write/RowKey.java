package dev.flinkmysql.common.write;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The columns that identify a row, among the columns written.
 *
 * @param exact whether ALICE and alice are two keys, whatever the columns' collation says
 */
record RowKey(List<Column> columns, List<Integer> positions, boolean exact) {

  static RowKey of(List<Column> written, List<String> names, boolean exact) {
    List<String> all = written.stream().map(c -> c.name().toLowerCase(Locale.ROOT)).toList();
    List<Integer> positions =
        names.stream().map(name -> all.indexOf(name.toLowerCase(Locale.ROOT))).toList();
    return new RowKey(positions.stream().map(written::get).toList(), positions, exact);
  }

  /** The row's key in SQL, for {@link #in}. */
  String literal(@Nullable Object[] row) {
    StringJoiner sql = new StringJoiner(needsConditions() ? " AND " : ",", "(", ")");
    for (int part = 0; part < columns.size(); part++) {
      Column column = columns.get(part);
      Object value = row[positions.get(part)];
      if (value == null || Literals.DEFAULT.equals(value)) {
        sql.add("NULL");
      } else if (isSpelled(column)) {
        String text = Literals.append(new StringBuilder(), value).toString();
        sql.add(column.sql() + " = " + text)
            .add(spelling(column, column.sql()) + " = " + spelling(column, text));
      } else if (value instanceof Double && column.length() > 0) {
        // MySQL would compare the column as a number, and take '007' for 7.
        String text = "CONCAT(" + Literals.append(new StringBuilder(), value) + ")";
        sql.add(needsConditions() ? column.sql() + " = " + text : text);
      } else if (needsConditions()) {
        sql.add(Literals.equality(column.sql(), column, value));
      } else {
        sql.add(Literals.append(new StringBuilder(), value));
      }
    }
    return sql.toString();
  }

  /** The condition for the rows with these {@link #literal}s. */
  String in(Collection<String> literals) {
    return needsConditions()
        ? String.join(" OR ", literals)
        : "(%s) IN (%s)".formatted(Sql.quote(Column.names(columns)), String.join(",", literals));
  }

  /** In ON DUPLICATE KEY UPDATE, the condition that the stored row has the key of the row sent. */
  String sameAsSent(TableName table) {
    return columns.stream()
        .map(
            c ->
                spelling(c, table.sql() + "." + c.sql())
                    + " <=> "
                    + spelling(c, BatchInsert.NEW + "." + c.sql()))
        .collect(joining(" AND "));
  }

  /** Whether MySQL may take two of these keys for one. */
  boolean isFinerThanIndex() {
    return columns.stream().anyMatch(this::isSpelled);
  }

  private boolean isSpelled(Column column) {
    return exact && column.dataType().matches(".*(char|text)");
  }

  private String spelling(Column column, String value) {
    String stored = column.dataType().equals("char") ? "RTRIM(" + value + ")" : value;
    return isSpelled(column) ? "CAST(CONVERT(" + stored + " USING utf8mb4) AS BINARY)" : value;
  }

  /** IN follows the collation, and finds no TIMESTAMP that is written with an offset. */
  private boolean needsConditions() {
    return isFinerThanIndex() || columns.stream().anyMatch(c -> c.dataType().equals("timestamp"));
  }

  /** For each row, an object that equals another's if their keys are spelled alike. */
  List<Object> asSpelled(List<@Nullable Object[]> rows) {
    return rows.stream().map(row -> identity(positions, row)).toList();
  }

  /**
   * For each row, an object that equals another's if MySQL takes their keys for the same, as it may
   * ALICE and alice, or 20260102 and 2026-01-02. Only the server knows a collation, so it is asked
   * for the texts' weights.
   */
  List<Object> asCollated(Connection connection, List<@Nullable Object[]> rows)
      throws SQLException {
    List<@Nullable Object[]> weighed = rows;
    for (int part = 0; part < columns.size(); part++) {
      Column column = columns.get(part);
      if ((column.collation() != null && !isSpelled(column))
          || column.dataType().matches("date|time|datetime")) {
        int at = positions.get(part);
        Map<Object, Object> weights = weigh(connection, part, rows);
        weighed = weighed.stream().<@Nullable Object[]>map(row -> row.clone()).toList();
        weighed.forEach(row -> row[at] = weights.getOrDefault(row[at], row[at]));
      }
    }
    return asSpelled(weighed);
  }

  private Map<Object, Object> weigh(Connection connection, int part, List<@Nullable Object[]> rows)
      throws SQLException {
    Map<Object, Object> weights = new HashMap<>();
    Column column = columns.get(part);
    List<String> texts =
        rows.stream()
            .flatMap(row -> Stream.ofNullable(row[positions.get(part)]))
            .filter(String.class::isInstance)
            .map(String.class::cast)
            .distinct()
            .toList();
    // Only the newest collations tell 'a' from 'a ', and a CHAR never stores the space.
    boolean pads =
        column.dataType().equals("char") || !String.valueOf(column.collation()).contains("_0900_");
    // The CAST must not round, because a DELETE compares the whole text. It gives NULL for a zero
    // date, which then stands for itself.
    String weight =
        column.collation() == null
            ? "IFNULL(CAST(text AS %s), text)"
                .formatted(column.hasDate() ? "DATETIME(6)" : "TIME(6)")
            : "WEIGHT_STRING(CONVERT(%s USING %s) COLLATE %s)"
                .formatted(pads ? "RTRIM(text)" : "text", column.charset(), column.collation());
    int step = (int) Math.max(1, Math.min(1_000, 100_000 / Math.max(1, column.length())));
    for (int from = 0; from < texts.size(); from += step) {
      StringBuilder sent = new StringBuilder();
      for (int i = from; i < Math.min(texts.size(), from + step); i++) {
        Literals.append(
                sent.append(i == from ? "ROW(" : ",ROW(").append(i).append(','), texts.get(i))
            .append(')');
      }
      Sql.query(
          connection,
          "SELECT n, HEX(%s) FROM (VALUES %s) AS sent (n, text)".formatted(weight, sent),
          row -> weights.put(texts.get(row.getInt(1)), row.getString(2)));
    }
    return weights;
  }

  /** An object that equals that of another row if the values at these positions are the same. */
  static Object identity(List<Integer> positions, @Nullable Object[] row) {
    if (positions.size() == 1) {
      return identity(row[positions.get(0)]);
    }
    List<Object> parts = new ArrayList<>(positions.size());
    positions.forEach(position -> parts.add(identity(row[position])));
    return parts;
  }

  private static Object identity(@Nullable Object value) {
    if (value == null
        || Literals.DEFAULT.equals(value)
        || (value instanceof JsonValue field && field.kind() == JsonValue.Kind.NULL)) {
      // A NULL equals no other, and neither does a number that MySQL has yet to choose.
      return new Object();
    }
    if (value instanceof BigDecimal number) {
      return number.stripTrailingZeros();
    }
    return value instanceof byte[] raw ? ByteBuffer.wrap(raw) : value;
  }
}
