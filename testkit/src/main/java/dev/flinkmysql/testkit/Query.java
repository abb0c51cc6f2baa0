package dev.flinkmysql.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import org.assertj.core.api.AssertProvider;
import org.jspecify.annotations.Nullable;

/** A query that runs each time it is read. Pass it to AssertJ's {@code assertThat}. */
public final class Query implements AssertProvider<QueryAssert> {
  private static final Set<Integer> BINARY_TYPES =
      Set.of(Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BIT);

  private final Callable<Connection> connect;
  private final String sql;
  private final @Nullable Object[] parameters;

  Query(Callable<Connection> connect, String sql, @Nullable Object[] parameters) {
    this.connect = connect;
    this.sql = sql;
    this.parameters = parameters;
  }

  public List<Row> rows() {
    return run().rows();
  }

  /** The first column of every row, with NULL as "NULL". */
  public List<String> column() {
    return rows().stream().map(row -> Objects.toString(row.get(0), "NULL")).toList();
  }

  /** The first column of the only row, with NULL as "NULL". */
  public String text() {
    List<String> column = column();
    if (column.size() != 1) {
      throw new AssertionError("Expected one row, not " + column.size() + ", from: " + sql);
    }
    return column.get(0);
  }

  /** The first column of the only row. */
  public long number() {
    return Long.parseLong(text());
  }

  /** Prints the result as an aligned table. */
  public void print() {
    Result result = run();
    Console.table(result.labels(), result.rows());
  }

  @Override
  public QueryAssert assertThat() {
    return new QueryAssert(this);
  }

  @Override
  public String toString() {
    return sql;
  }

  private record Result(List<String> labels, List<Row> rows) {}

  private Result run() {
    return Unchecked.call(
        () -> {
          try (Connection connection = connect.call();
              PreparedStatement statement = prepare(connection, sql, parameters);
              ResultSet result = statement.executeQuery()) {
            return read(result);
          }
        });
  }

  private static Result read(ResultSet result) throws SQLException {
    ResultSetMetaData columns = result.getMetaData();
    List<String> labels = new ArrayList<>();
    for (int i = 1; i <= columns.getColumnCount(); i++) {
      labels.add(columns.getColumnLabel(i));
    }
    List<Row> rows = new ArrayList<>();
    while (result.next()) {
      @Nullable Object[] values = new Object[labels.size()];
      for (int i = 0; i < values.length; i++) {
        // The server's own text: the driver's conversions would change some values.
        byte[] bytes = result.getBytes(i + 1);
        boolean binary = BINARY_TYPES.contains(columns.getColumnType(i + 1));
        values[i] = bytes == null || binary ? bytes : new String(bytes, UTF_8);
      }
      rows.add(Row.row(values));
    }
    return new Result(labels, rows);
  }

  static PreparedStatement prepare(Connection connection, String sql, @Nullable Object[] parameters)
      throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql);
    for (int i = 0; i < parameters.length; i++) {
      statement.setObject(i + 1, parameters[i]);
    }
    return statement;
  }
}
