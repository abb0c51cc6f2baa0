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
 * FROM (VALUES ROW(0, 'ALICE'), ROW(1, 'Jose')) AS k (n, k0)
 * STRAIGHT_JOIN users AS t ON t.user_name = k.k0
 * </pre>
 *
 * <p>With {@code IN (...)}, Java would have to tell which key found which row, and only MySQL knows
 * that under this column's collation {@code Jose} equals {@code José}.
 */
final class BatchQuery<V> {
  private final TableName table;
  private final String select;
  private final String placeholders;
  private final String join;
  private final int positionColumn;
  private final RowReader<V> reader;

  BatchQuery(TableName table, List<Column> key, List<Column> columns, RowReader<V> reader) {
    StringJoiner selected = new StringJoiner(", ", "SELECT ", " FROM (VALUES ");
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
    this.join = ") AS k " + names + " STRAIGHT_JOIN " + table.sql() + " AS t ON " + conditions;
    this.positionColumn = columns.size() + 1;
    this.reader = reader;
  }

  /** The rows of each key, in the order of the keys. */
  List<List<V>> run(Connection connection, List<List<?>> keys) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql(keys.size()))) {
      List<List<V>> matches = new ArrayList<>(keys.size());
      int parameter = 1;
      for (List<?> key : keys) {
        matches.add(new ArrayList<>(1));
        for (Object part : key) {
          statement.setObject(parameter++, part instanceof ByteBuffer bytes ? copy(bytes) : part);
        }
      }
      try (ResultSet rows = statement.executeQuery()) {
        while (rows.next()) {
          matches.get(rows.getInt(positionColumn)).add(read(rows));
        }
      }
      return matches;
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

  String sql(int keys) {
    StringBuilder sql = new StringBuilder(select);
    for (int i = 0; i < keys; i++) {
      sql.append(i == 0 ? "ROW(" : ",ROW(").append(i).append(placeholders).append(')');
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
