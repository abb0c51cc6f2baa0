package dev.flinkmysql.twopc.bookkeeping;

import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;

/** A table that the sinks of a database share. Each row begins with a sink's name. */
@Internal
public class BookkeepingTable {
  final SinkId sink;
  private final TableName name;
  private final String columns;

  /** The columns are the table's definition after the column {@code sink}. */
  public BookkeepingTable(SinkId sink, String name, String columns) {
    this.sink = sink;
    this.name = sink.table(name);
    this.columns = columns;
  }

  public TableName name() {
    return name;
  }

  /** Creates the table if it is missing, and refuses one that the account cannot use. */
  public void create(Connection connection) throws SQLException {
    String definition = "(%s, %s) ENGINE = InnoDB ROW_FORMAT = DYNAMIC";
    Table table =
        Privilege.createIfMissing(connection, name, definition.formatted(SinkId.COLUMN, columns));
    table.requireInnoDb();
    Privilege.require(connection, table, Privilege.values());
  }

  /** Reads this sink's rows without locks. If the table is missing, the job waits for it. */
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

  /**
   * Writes rows of this sink in one statement, and returns how many MySQL took.
   *
   * @param verb INSERT, INSERT IGNORE or REPLACE
   * @param rows the values of each row, after the sink's name
   */
  protected long write(Connection connection, String verb, List<List<Object>> rows)
      throws SQLException {
    List<Object> values = new ArrayList<>();
    StringJoiner sql = new StringJoiner(", ", verb + " INTO " + name.sql() + " VALUES ", "");
    for (List<Object> row : rows) {
      values.add(sink.name());
      values.addAll(row);
      sql.add("(?" + ", ?".repeat(row.size()) + ")");
    }
    return rows.isEmpty() ? 0 : Sql.execute(connection, sql.toString(), values.toArray());
  }

  /** Deletes this sink's rows. */
  public void clear(Connection connection) throws SQLException {
    Sql.execute(connection, "DELETE FROM " + name.sql() + " WHERE sink = ?", sink.name());
  }
}
