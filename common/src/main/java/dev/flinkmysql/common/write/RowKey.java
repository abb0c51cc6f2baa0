package dev.flinkmysql.common.write;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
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
import java.util.Set;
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

  /** Whether the index holds exactly these columns, whole. */
  boolean isSameAs(Index index) {
    return index.parts().stream().allMatch(part -> part.prefix() == 0)
        && Set.copyOf(index.columns()).equals(Set.copyOf(names()));
  }

  List<String> names() {
    return columns.stream().map(Column::name).toList();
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
        : "(%s) IN (%s)".formatted(Sql.quote(names()), String.join(",", literals));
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

  /** For each change, an object that equals another's if their keys are spelled alike. */
  List<Object> asSpelled(List<Change> changes) {
    return changes.stream().map(change -> identity(change, new HashMap<>())).toList();
  }

  /**
   * For each change, an object that equals another's if MySQL takes their keys for the same, as it
   * may ALICE and alice. Only the server knows a collation, so it is asked for the texts' weights.
   */
  List<Object> asCollated(Connection connection, List<Change> changes) throws SQLException {
    Map<List<Object>, Object> weights = new HashMap<>();
    for (int part = 0; part < columns.size(); part++) {
      if (columns.get(part).collation() != null && !isSpelled(columns.get(part))) {
        weigh(connection, part, changes, weights);
      }
    }
    return changes.stream().map(change -> identity(change, weights)).toList();
  }

  private void weigh(
      Connection connection, int part, List<Change> changes, Map<List<Object>, Object> weights)
      throws SQLException {
    Column column = columns.get(part);
    List<String> texts =
        changes.stream()
            .flatMap(change -> Stream.ofNullable(change.values()[positions.get(part)]))
            .filter(String.class::isInstance)
            .map(String.class::cast)
            .distinct()
            .toList();
    // Only the newest collations tell 'a' from 'a ', and a CHAR never stores the space.
    boolean pads =
        column.dataType().equals("char") || !String.valueOf(column.collation()).contains("_0900_");
    String weight =
        "WEIGHT_STRING(CONVERT(%s USING %s) COLLATE %s)"
            .formatted(pads ? "RTRIM(text)" : "text", column.charset(), column.collation());
    int step = (int) Math.max(1, Math.min(1_000, 100_000 / Math.max(1, column.length())));
    for (int from = 0; from < texts.size(); from += step) {
      StringBuilder rows = new StringBuilder();
      for (int i = from; i < Math.min(texts.size(), from + step); i++) {
        Literals.append(
                rows.append(i == from ? "ROW(" : ",ROW(").append(i).append(','), texts.get(i))
            .append(')');
      }
      Sql.query(
          connection,
          "SELECT n, HEX(%s) FROM (VALUES %s) AS sent (n, text)".formatted(weight, rows),
          row -> weights.put(List.of(part, texts.get(row.getInt(1))), row.getString(2)));
    }
  }

  private Object identity(Change change, Map<List<Object>, Object> weights) {
    List<Object> parts = new ArrayList<>(positions.size());
    for (int part = 0; part < positions.size(); part++) {
      Object value = change.values()[positions.get(part)];
      if (value == null || Literals.DEFAULT.equals(value)) {
        // A NULL equals no other, and neither does a number that MySQL has yet to choose.
        return new Object();
      } else if (value instanceof BigDecimal number) {
        parts.add(number.stripTrailingZeros().toPlainString());
      } else if (value instanceof byte[] raw) {
        parts.add(ByteBuffer.wrap(raw));
      } else {
        parts.add(weights.getOrDefault(List.of(part, value), value.toString()));
      }
    }
    return parts;
  }
}
