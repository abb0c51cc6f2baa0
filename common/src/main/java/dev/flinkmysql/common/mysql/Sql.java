package dev.flinkmysql.common.mysql;

import com.mysql.cj.jdbc.JdbcConnection;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * Quoting, and JDBC's ceremony for small statements. One without parameters is never prepared, so
 * the driver sends it as it is, and {@code getBytes} gives the server's text.
 */
@Internal
public final class Sql {
  private static final int WHOLE_TABLE_MILLIS = 3_600_000;

  private Sql() {}

  public static String quote(String identifier) {
    return "`" + identifier.replace("`", "``") + "`";
  }

  /** The identifiers quoted, with commas between them. */
  public static String quote(List<String> identifiers) {
    return identifiers.stream().map(Sql::quote).collect(Collectors.joining(", "));
  }

  /** Returns the number of rows matched. */
  public static long execute(Connection connection, String sql, @Nullable Object... parameters)
      throws SQLException {
    if (parameters.length == 0) {
      try (Statement statement = connection.createStatement()) {
        statement.setEscapeProcessing(false);
        statement.execute(sql);
        return statement.getLargeUpdateCount();
      }
    }
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      bind(statement, parameters);
      return statement.executeLargeUpdate();
    }
  }

  /** The server prepares the statement, so that the driver sends a BLOB as it is and not in hex. */
  public static void executeOnServer(
      Connection connection, String sql, @Nullable Object... parameters) throws SQLException {
    try (PreparedStatement statement =
        connection.unwrap(JdbcConnection.class).serverPrepareStatement(sql)) {
      bind(statement, parameters);
      statement.executeLargeUpdate();
    }
  }

  /** The size in bytes of the largest statement that the server takes. */
  public static long largestPacket(Connection connection) throws SQLException {
    return query(connection, "SELECT @@max_allowed_packet", row -> row.getLong(1)).get(0);
  }

  /** Keeps MySQL from closing this connection until it has been idle for a day. */
  public static void allowLongIdleTime(Connection connection) throws SQLException {
    execute(connection, "SET SESSION wait_timeout = 86400");
  }

  /** Holds the whole result in memory. */
  public static <T> List<T> query(
      Connection connection,
      String sql,
      FunctionWithException<ResultSet, T, SQLException> row,
      @Nullable Object... parameters)
      throws SQLException {
    if (parameters.length == 0) {
      try (Statement statement = connection.createStatement()) {
        statement.setEscapeProcessing(false);
        return readAll(statement.executeQuery(sql), row);
      }
    }
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      bind(statement, parameters);
      return readAll(statement.executeQuery(), row);
    }
  }

  /** Gives statements that run over a whole table an hour to answer, in place of minutes. */
  public static <T> T overWholeTable(
      Connection connection, FunctionWithException<Connection, T, SQLException> work)
      throws SQLException {
    int timeout = connection.getNetworkTimeout();
    connection.setNetworkTimeout(Runnable::run, WHOLE_TABLE_MILLIS);
    T result = work.apply(connection);
    connection.setNetworkTimeout(Runnable::run, timeout);
    return result;
  }

  private static <T> List<T> readAll(
      ResultSet result, FunctionWithException<ResultSet, T, SQLException> row) throws SQLException {
    List<T> rows = new ArrayList<>();
    while (result.next()) {
      rows.add(row.apply(result));
    }
    return rows;
  }

  private static void bind(PreparedStatement statement, @Nullable Object... parameters)
      throws SQLException {
    for (int i = 0; i < parameters.length; i++) {
      statement.setObject(i + 1, parameters[i]);
    }
  }
}
