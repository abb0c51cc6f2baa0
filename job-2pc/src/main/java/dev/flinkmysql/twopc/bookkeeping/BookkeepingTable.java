package dev.flinkmysql.twopc.bookkeeping;

import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;

/**
 * A table that the sinks of a database share. Each row begins with a sink's name.
 *
 * @param columns the definition after that first column
 */
@Internal
public record BookkeepingTable(SinkId sink, TableName name, String columns) {

  public BookkeepingTable(SinkId sink, String name, String columns) {
    this(sink, sink.table(name), columns);
  }

  /** Creates the table if it is missing, and refuses one that the account cannot use. */
  public void create(Connection connection) throws SQLException {
    String definition = "(%s, %s) ENGINE = InnoDB ROW_FORMAT = DYNAMIC";
    Table table =
        Privilege.createIfMissing(connection, name, definition.formatted(SinkId.COLUMN, columns));
    table.requireInnoDb();
    Privilege.require(connection, table, Privilege.values());
  }

  /** This sink's rows, without locks. A table that is missing is an outage. */
  public <T> List<T> select(
      Connection connection, String what, FunctionWithException<ResultSet, T, SQLException> row)
      throws SQLException {
    String select = "SELECT " + what + " FROM " + name.sql() + " WHERE sink = ?";
    return Sql.query(connection, select, row, sink.name());
  }

  public boolean exists(Connection connection) throws SQLException {
    String find =
        "SELECT 1 FROM information_schema.tables WHERE table_schema = ? AND table_name = ?";
    return !Sql.query(connection, find, row -> true, name.database(), name.name()).isEmpty();
  }

  /** Deletes this sink's rows. */
  public void clear(Connection connection) throws SQLException {
    Sql.execute(connection, "DELETE FROM " + name.sql() + " WHERE sink = ?", sink.name());
  }
}
