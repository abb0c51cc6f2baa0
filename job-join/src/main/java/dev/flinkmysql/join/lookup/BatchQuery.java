package dev.flinkmysql.join.lookup;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;

/**
 * One query for many keys. Each key is sent with its position, which comes back with its rows:
 *
 * <pre>
 * SELECT t.id, t.age, k.n
 * FROM (VALUES ROW(1, 'ALICE'), ROW(2, 'Jose')) AS k (n, k0)
 * STRAIGHT_JOIN users AS t ON t.user_name = k.k0
 * </pre>
 *
 * <p>With {@code IN (...)}, Java would have to tell which key found which row, and only MySQL knows
 * that under this column's collation {@code Jose} equals {@code José}.
 *
 * <p>Plain integer keys travel as one JSON array instead, which the driver need not scan for
 * parameters and MySQL parses faster. Other types would need a conversion to and from JSON.
 */
final class BatchQuery<V> {
  private static final String INTEGERS =
      "JSON_TABLE(?, '$[*]' COLUMNS (n FOR ORDINALITY, k0 BIGINT PATH '$')) AS k";

  private final TableName table;
  private final boolean oneIntegerColumn;
  private final String select;
  private final String placeholders;
  private final String names;
  private final String join;
  private final int positionColumn;
  private final RowReader<V> reader;

  BatchQuery(TableName table, List<Column> key, List<Column> columns, RowReader<V> reader) {
    StringJoiner selected = new StringJoiner(", ", "SELECT ", " FROM ");
    columns.forEach(column -> selected.add(exactly(column)));
    StringJoiner names = new StringJoiner(", ", "(n, ", ")");
    StringJoiner conditions = new StringJoiner(" AND ");
    for (int i = 0; i < key.size(); i++) {
      names.add("k" + i);
      conditions.add(matches(key.get(i), "k.k" + i));
    }
    this.table = table;
    this.select = selected.add("k.n").toString();
    this.placeholders = ",?".repeat(key.size());
    this.oneIntegerColumn =
        key.size() == 1 && key.get(0).dataType().matches("(tiny|small|medium|big)?int");
    this.names = names.toString();
    this.join = " STRAIGHT_JOIN " + table.sql() + " AS t ON " + conditions;
    this.positionColumn = columns.size() + 1;
    this.reader = reader;
  }

  /** The rows of each key, in the order of the keys. */
  List<List<V>> run(Connection connection, List<List<?>> keys) throws SQLException {
    boolean integers = oneIntegerColumn && keys.stream().allMatch(BatchQuery::isInteger);
    List<List<V>> matches = new ArrayList<>(keys.size());
    keys.forEach(key -> matches.add(new ArrayList<>(1)));
    try (PreparedStatement statement =
        connection.prepareStatement(integers ? integerSql() : sql(keys.size()))) {
      if (integers) {
        StringJoiner array = new StringJoiner(",", "[", "]");
        keys.forEach(key -> array.add(key.get(0).toString()));
        statement.setString(1, array.toString());
      } else {
        bind(statement, keys);
      }
      try (ResultSet rows = statement.executeQuery()) {
        while (rows.next()) {
          matches.get(rows.getInt(positionColumn) - 1).add(read(rows));
        }
      }
      return matches;
    }
  }

  private static boolean isInteger(List<?> key) {
    return key.get(0) instanceof Long || key.get(0) instanceof Integer;
  }

  private static void bind(PreparedStatement statement, List<List<?>> keys) throws SQLException {
    int parameter = 1;
    for (List<?> key : keys) {
      for (Object part : key) {
        statement.setObject(parameter++, part instanceof ByteBuffer bytes ? copy(bytes) : part);
      }
    }
  }

  private static byte[] copy(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(buffer.position(), bytes);
    return bytes;
  }

  /** A restart would meet the same value again. */
  private V read(ResultSet row) throws SQLException {
    try {
      return reader.read(row);
    } catch (SQLDataException e) {
      throw new Fatal(
          "A row of %s cannot be read: %s. Read a wider type, or change the row."
              .formatted(table, e.getMessage()),
          e);
    }
  }

  String integerSql() {
    return select + INTEGERS + join;
  }

  String sql(int keys) {
    StringBuilder sql = new StringBuilder(select);
    for (int i = 1; i <= keys; i++) {
      sql.append(i == 1 ? "(VALUES ROW(" : ",ROW(").append(i).append(placeholders).append(')');
    }
    return sql.append(") AS k ").append(names).append(join).toString();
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

  /** MySQL prints a FLOAT with six digits. The driver has its own ideas about the others. */
  private static String exactly(Column column) {
    String name = "t." + column.sql();
    return switch (column.dataType()) {
      case "float" -> "CAST(" + name + " AS DOUBLE)";
      case "decimal" -> "CAST(" + name + " AS CHAR)";
      case "bit", "year" -> "CAST(" + name + " AS UNSIGNED)";
      default -> name;
    };
  }

  /** Converts the key, never the column, so that the column's index is used. */
  private static String matches(Column column, String key) {
    String equals = "t." + column.sql() + " = ";
    if (column.charset() == null) {
      return switch (column.dataType()) {
        case "date", "datetime", "timestamp" -> equals + "CAST(" + key + " AS DATETIME(6))";
        case "time" -> equals + "CAST(" + key + " AS TIME(6))";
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
