package dev.flinkmysql.common.rows;

import com.mysql.cj.jdbc.exceptions.PacketTooBigException;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Writes a batch with multi-row INSERTs. MySQL undoes only the statement that a bad row fails, so
 * that statement is halved until the bad rows stand alone. They become dead letters, and the others
 * are written in their order.
 *
 * @param updates the assignments of ON DUPLICATE KEY UPDATE, in which {@link #NEW} names the row
 *     sent. With none, a duplicate key is a dead letter.
 */
public record BatchInsert(
    TableName table, List<Column> columns, List<String> updates, DeadLetters deadLetters)
    implements Serializable {
  public static final String NEW = "`(new)`";
  public static final int ROWS_PER_STATEMENT = 1_000;

  /** SQLSTATE's classes for bad data, a broken constraint, and a trigger's own SIGNAL. */
  private static final List<String> ROW_STATES = List.of("22", "23", "45");

  /** Faults of a row that MySQL files under other classes. */
  private static final Set<Integer> ROW_ERRORS =
      Set.of(
          1118, // The row is too large.
          1265, // No member of the ENUM or SET.
          1300, // Characters that the column's character set lacks.
          1364, // No value and no default.
          1366, // As 1300.
          1411, // The function of a generated column rejects the value.
          1526, // No partition for the value.
          1644, // A trigger's SIGNAL.
          3751, // The value does not fit an index on an expression.
          3819, // A CHECK constraint.
          3854, // As 1300.
          3905, // Too many values for a multi-valued index.
          3906, // Too many bytes for one.
          3988); // As 1300.

  /** Has the driver send a bound BLOB, such as a dead letter, as it is and not in hex. */
  public static MySql tuned(MySql mysql) {
    return mysql.with("useServerPrepStmts", "true").with("cachePrepStmts", "true");
  }

  /**
   * Writes in the caller's transaction, and leaves the batch as it is, so that the work can be
   * repeated. An error that is not one row's fault, such as an outage, is thrown.
   *
   * @return the dead letters written: those of the batch, and those for rejected rows
   */
  public List<DeadLetter> write(Connection connection, Batch batch) throws SQLException {
    List<DeadLetter> letters = new ArrayList<>(batch.deadLetters());
    List<Row> rows = batch.rows();
    for (int from = 0; from < rows.size(); from += ROWS_PER_STATEMENT) {
      int to = Math.min(rows.size(), from + ROWS_PER_STATEMENT);
      insertOrHalve(connection, rows.subList(from, to), letters);
    }
    deadLetters.write(connection, letters);
    return letters;
  }

  private void insertOrHalve(Connection connection, List<Row> rows, List<DeadLetter> letters)
      throws SQLException {
    try {
      Sql.execute(connection, sql(rows));
    } catch (SQLException e) {
      if (!isFaultOfRow(e)) {
        throw e;
      }
      if (rows.size() == 1) {
        letters.add(rows.get(0).rejected("MySQL rejected the row: " + e.getMessage()));
      } else {
        insertOrHalve(connection, rows.subList(0, rows.size() / 2), letters);
        insertOrHalve(connection, rows.subList(rows.size() / 2, rows.size()), letters);
      }
    }
  }

  /**
   * The values stand in the text. Binding thousands of them costs the driver more than parsing
   * costs the server, and absent fields would give each batch a statement of its own to prepare.
   */
  private String sql(List<Row> rows) {
    StringBuilder sql = new StringBuilder("INSERT INTO ").append(table.sql());
    sql.append(" (").append(Sql.quote(columns.stream().map(Column::name).toList()));
    String before = ") VALUES (";
    for (Row row : rows) {
      for (int i = 0; i < columns.size(); i++) {
        sql.append(i == 0 ? before : ",");
        if (Row.DEFAULT.equals(row.values()[i])) {
          // Under NO_AUTO_VALUE_ON_ZERO, DEFAULT would store 0 in place of the next number.
          sql.append(columns.get(i).autoIncrement() ? "NULL" : "DEFAULT");
        } else {
          Literals.append(sql, row.values()[i]);
        }
      }
      before = "),(";
    }
    sql.append(')');
    if (!updates.isEmpty()) {
      sql.append(" AS " + NEW + " ON DUPLICATE KEY UPDATE ").append(String.join(", ", updates));
    }
    return sql.toString();
  }

  private static boolean isFaultOfRow(SQLException e) {
    String state = Objects.toString(e.getSQLState(), "");
    return ROW_STATES.stream().anyMatch(state::startsWith)
        || ROW_ERRORS.contains(e.getErrorCode())
        || e instanceof PacketTooBigException;
  }
}
