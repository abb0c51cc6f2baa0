package dev.flinkmysql.common.write;

import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Writes rows, in their order, with multi-row INSERTs in the caller's transaction. A row holds one
 * value for each column, of the kinds that {@link Literals} writes.
 *
 * @param updates the assignments of ON DUPLICATE KEY UPDATE, in which {@link #NEW} names the row
 *     sent. With none, a duplicate key is an error.
 */
@Internal
public record BatchInsert(TableName table, List<Column> columns, List<String> updates) {
  public static final String NEW = "`(new)`";
  public static final int ROWS_PER_STATEMENT = 1_000;

  /** A longer value is bound, because as a literal it could take twice its size. */
  private static final int LONGEST_LITERAL = 32 << 10;

  private static final int BYTES_PER_VALUE = 16;

  /** Hears of a row that MySQL rejects, by its position in the list. */
  @FunctionalInterface
  public interface Rejections {
    Rejections THROW =
        (position, reason) -> {
          throw reason;
        };

    void rejected(int position, SQLException reason) throws SQLException;
  }

  /** Roughly what a row takes, in memory and in a statement. A character counts as one byte. */
  public static long bytes(@Nullable Object[] row) {
    long bytes = 0;
    for (Object value : row) {
      bytes += BYTES_PER_VALUE + length(value);
    }
    return bytes;
  }

  /** Throws at the first row that MySQL rejects. The rows before it are written. */
  public void write(Connection connection, List<@Nullable Object[]> rows) throws SQLException {
    write(connection, rows, Rejections.THROW);
  }

  /**
   * Writes all rows but those that MySQL rejects. It undoes only the statement that a bad row
   * fails, so that statement is halved until the bad rows stand alone. Other errors are thrown.
   */
  public void write(Connection connection, List<@Nullable Object[]> rows, Rejections rejections)
      throws SQLException {
    for (int from = 0; from < rows.size(); from += ROWS_PER_STATEMENT) {
      int to = Math.min(rows.size(), from + ROWS_PER_STATEMENT);
      insertOrHalve(connection, rows.subList(from, to), from, rejections);
    }
  }

  private void insertOrHalve(
      Connection connection, List<@Nullable Object[]> rows, int position, Rejections rejections)
      throws SQLException {
    try {
      insert(connection, rows);
    } catch (SQLException e) {
      if (!SqlErrors.isFaultOfRow(e)) {
        throw e;
      }
      if (rows.size() == 1) {
        rejections.rejected(position, e);
      } else {
        int half = rows.size() / 2;
        insertOrHalve(connection, rows.subList(0, half), position, rejections);
        insertOrHalve(connection, rows.subList(half, rows.size()), position + half, rejections);
      }
    }
  }

  /**
   * Short values stand in the text. Binding thousands of them costs the driver more than parsing
   * costs the server, and absent fields would give each batch a statement of its own to prepare.
   */
  private void insert(Connection connection, List<@Nullable Object[]> rows) throws SQLException {
    List<Object> bound = new ArrayList<>();
    StringBuilder sql = new StringBuilder("INSERT INTO ").append(table.sql());
    sql.append(" (").append(Sql.quote(Column.names(columns)));
    String before = ") VALUES (";
    for (@Nullable Object[] row : rows) {
      for (int i = 0; i < columns.size(); i++) {
        sql.append(i == 0 ? before : ",");
        Object value = row[i];
        if (Literals.DEFAULT.equals(value)) {
          // Under NO_AUTO_VALUE_ON_ZERO, DEFAULT would store 0 in place of the next number.
          sql.append(columns.get(i).autoIncrement() ? "NULL" : "DEFAULT");
        } else if (value != null && length(value) > LONGEST_LITERAL) {
          sql.append('?');
          bound.add(value);
        } else {
          Literals.append(sql, value);
        }
      }
      before = "),(";
    }
    sql.append(')');
    if (!updates.isEmpty()) {
      sql.append(" AS " + NEW + " ON DUPLICATE KEY UPDATE ").append(String.join(", ", updates));
    }
    if (bound.isEmpty()) {
      Sql.execute(connection, sql.toString());
    } else {
      Sql.executeOnServer(connection, sql.toString(), bound.toArray());
    }
  }

  private static int length(@Nullable Object value) {
    if (value instanceof String text) {
      return text.length();
    }
    if (value instanceof JsonValue field) {
      return field.text().length();
    }
    return value instanceof byte[] raw ? raw.length : 0;
  }
}
