package dev.flinkmysql.join.lookup;

import static dev.flinkmysql.join.lookup.Projection.ALIAS;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.ColumnReader;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.values.SearchKeys;
import dev.flinkmysql.common.values.Times;
import dev.flinkmysql.join.lookup.Projection.SelectList;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * One query for many keys. Each key is sent with its position, which comes back with its rows:
 *
 * <pre>
 * SELECT t.id, t.age, k.n
 * FROM (VALUES ROW(1, 'ALICE'), ROW(2, 'Jose')) AS k (n, k0)
 * STRAIGHT_JOIN people AS t ON t.name = k.k0
 * </pre>
 *
 * <p>With {@code IN (...)}, Java would have to tell which key found which row, and only MySQL knows
 * that under this column's collation {@code Jose} equals {@code José}.
 *
 * <p>Plain integer keys travel as one JSON array instead, which MySQL parses faster. Other types
 * would need a conversion to and from JSON.
 */
final class BatchQuery<V> {
  /** In a zone with daylight saving, MySQL takes two instants an hour apart for equal. */
  private static final String IN_UTC = "/*+ SET_VAR(time_zone = '+00:00') */ ";

  private final List<Column> key;
  private final SelectList<V> selected;
  private final boolean oneIntegerColumn;
  private final String select;
  private final String names;
  private final String join;

  /** Throws a Refusal if the table lacks a column. */
  BatchQuery(Table table, List<String> keyColumns, Projection<V> projection) {
    key = keyColumns.stream().map(name -> ColumnReader.of(table, name).column()).toList();
    selected = projection.of(table);
    oneIntegerColumn =
        key.size() == 1 && key.get(0).columnType().matches("(tiny|small|medium)?int.*|bigint");

    boolean byInstant = key.stream().anyMatch(column -> column.dataType().equals("timestamp"));
    StringJoiner select = new StringJoiner(", ", "SELECT " + (byInstant ? IN_UTC : ""), " FROM ");
    selected.expressions().forEach(select::add);
    this.select = select.add("k.n").toString();

    StringJoiner names = new StringJoiner(", ", "(n, ", ")");
    StringJoiner conditions = new StringJoiner(" AND ");
    for (int i = 0; i < key.size(); i++) {
      names.add("k" + i);
      conditions.add(matches(key.get(i), "k.k" + i));
    }
    this.names = names.toString();
    join = " STRAIGHT_JOIN " + table.name().sql() + " AS " + ALIAS + " ON " + conditions;
  }

  /** The rows of each key, in the order of the keys. */
  List<List<V>> run(Connection connection, List<List<?>> keys) throws SQLException {
    List<List<V>> matches = new ArrayList<>(keys.size());
    keys.forEach(unused -> matches.add(new ArrayList<>(1)));
    int position = selected.expressions().size() + 1;
    Sql.query(
        connection,
        sql(keys),
        row -> matches.get(row.getInt(position) - 1).add(selected.reader().apply(row)));
    return matches;
  }

  String sql(List<List<?>> keys) {
    StringBuilder sql = new StringBuilder(select);
    if (oneIntegerColumn) {
      sql.append("JSON_TABLE('[");
      for (int n = 0; n < keys.size(); n++) {
        sql.append(n == 0 ? "" : ",").append(convert(key.get(0), keys.get(n).get(0)));
      }
      sql.append("]', '$[*]' COLUMNS (n FOR ORDINALITY, k0 BIGINT PATH '$')) AS k");
    } else {
      for (int n = 0; n < keys.size(); n++) {
        sql.append(n == 0 ? "(VALUES ROW(" : ",ROW(").append(n + 1);
        for (int part = 0; part < key.size(); part++) {
          Literals.append(sql.append(','), convert(key.get(part), keys.get(n).get(part)));
        }
        sql.append(')');
      }
      sql.append(") AS k ").append(names);
    }
    return sql.append(join).toString();
  }

  /** Roughly what a key adds to the statement. */
  static int bytesOf(List<?> key) {
    int bytes = 0;
    for (Object part : key) {
      if (part instanceof String text) {
        bytes += 3 * text.length();
      } else {
        bytes += part instanceof ByteBuffer binary ? 2 * binary.remaining() : 32;
      }
    }
    return bytes;
  }

  /** Returns null, which matches nothing, for a value that the column cannot hold. */
  @SuppressWarnings("ByteBufferBackingArray") // BatchedLookup wraps whole arrays.
  private static @Nullable Object convert(Column column, Object part) {
    Object value = SearchKeys.convert(column, part instanceof ByteBuffer b ? b.array() : part);
    if (value instanceof String time && column.dataType().equals("timestamp")) {
      if (!time.endsWith(Times.UTC) && !time.startsWith("0000")) {
        throw new Fatal(
            "%s is a TIMESTAMP, and the key %s has no time zone. Look it up by an Instant."
                .formatted(column.sql(), time));
      }
      return time.replace(Times.UTC, "");
    }
    return value;
  }

  /** Converts the key, never the column, so that the column's index is used. */
  private static String matches(Column column, String key) {
    String equals = ALIAS + "." + column.sql() + " = ";
    if (column.charset() == null) {
      return switch (column.dataType()) {
        case "date", "datetime", "timestamp" -> equals + "CAST(" + key + " AS DATETIME(6))";
        case "time" -> equals + "CAST(" + key + " AS TIME(6))";
        case "json" -> equals + "CAST(" + key + " AS JSON)";
        default -> equals + key;
      };
    }
    String converted = "CONVERT(" + key + " USING " + Sql.quote(column.charset()) + ")";
    String condition =
        equals + converted + " COLLATE " + Sql.quote(Objects.requireNonNull(column.collation()));
    if (column.charset().equals("utf8mb4")) {
      return condition;
    }
    // A character that the column's set lacks is converted to '?', and must not find a real one.
    return "%s AND CONVERT(%s USING utf8mb4) COLLATE utf8mb4_bin = %s"
        .formatted(condition, converted, key);
  }
}
