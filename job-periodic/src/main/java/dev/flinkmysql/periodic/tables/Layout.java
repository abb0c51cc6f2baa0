package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;

/**
 * The names of a table's columns by position. The positions also count the columns that the account
 * cannot see. If the layout is unchanged, no column was renamed or moved.
 */
@Internal
public record Layout(TableName table, Map<Integer, String> columns) implements Serializable {
  /**
   * This name, at position 0, stands for all columns on which the account has no privilege. They
   * count as excluded, because grants go by name too: a swap of names makes their values readable.
   */
  public static final String HIDDEN = "(hidden)";

  /**
   * The layout that belongs to this definition. If the table has changed since, the layout is made
   * from the definition, so {@link #requireUnchanged} fails and no row is read under it.
   */
  public static Layout of(Connection connection, Table table) throws SQLException {
    Layout now = read(connection, table.name());
    List<String> names = Column.names(table.columns());
    if (now.columns.values().stream().filter(name -> !name.equals(HIDDEN)).toList().equals(names)) {
      return now;
    }
    Map<Integer, String> then = new TreeMap<>();
    names.forEach(name -> then.put(then.size() + 1, name));
    return new Layout(table.name(), then);
  }

  private static Layout read(Connection connection, TableName table) throws SQLException {
    Map<Integer, String> columns = new TreeMap<>();
    Sql.query(
            connection,
            "SELECT ordinal_position, column_name FROM information_schema.columns"
                + " WHERE table_schema = ? AND table_name = ?",
            row -> Map.entry(row.getInt(1), row.getString(2)),
            table.database(),
            table.name())
        .forEach(column -> columns.put(column.getKey(), column.getValue()));
    if (Definitions.isDenied(connection, "SELECT * FROM " + table.sql())) {
      columns.put(0, HIDDEN);
    }
    return new Layout(table, columns);
  }

  public void requireUnchanged(Connection connection) throws SQLException {
    if (!equals(read(connection, table))) {
      throw Endpoint.stop(table + " was altered while it was read.", "Let it rest");
    }
  }
}
