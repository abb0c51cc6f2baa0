package dev.flinkmysql.common.mysql;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Reads a result of any size, page by page, where the driver would hold all of it in memory. A page
 * is limited by the bytes that were read: a JSON column may hold a gigabyte, but mostly holds a few
 * words. To give up in the middle, abort the connection.
 */
@Internal
public final class StreamingQuery {
  private static final int PAGE_ROWS = 8_192;
  private static final int PAGE_BYTES = 2 << 20;

  /** What every value counts as. Numbers and times are no longer, so they are not measured. */
  private static final int SHORT_VALUE_BYTES = 32;

  private final ResultSet result;
  private final int columns;
  private final List<Integer> longColumns = new ArrayList<>();

  public StreamingQuery(Connection connection, String sql) throws SQLException {
    Statement statement = connection.createStatement();
    statement.closeOnCompletion();
    statement.setEscapeProcessing(false);
    statement.setFetchSize(Integer.MIN_VALUE); // This value tells the driver to stream.
    result = statement.executeQuery(sql);
    ResultSetMetaData types = result.getMetaData();
    columns = types.getColumnCount();
    for (int column = 1; column <= columns; column++) {
      if (types.getColumnDisplaySize(column) > SHORT_VALUE_BYTES) {
        longColumns.add(column);
      }
    }
  }

  /** Hands all pages to {@code out}, and returns the number of rows. */
  public <T> long readAll(
      FunctionWithException<ResultSet, T, SQLException> reader, Consumer<List<T>> out)
      throws SQLException {
    try (result) {
      long rows = 0;
      List<T> page = nextPage(reader, PAGE_ROWS);
      while (!page.isEmpty()) {
        rows += page.size();
        out.accept(page);
        page = nextPage(reader, PAGE_ROWS);
      }
      return rows;
    }
  }

  /** Returns an empty page once all rows are read. The connection is then free again. */
  public <T> List<T> nextPage(
      FunctionWithException<ResultSet, T, SQLException> reader, int mostRows) throws SQLException {
    List<T> page = new ArrayList<>();
    long bytes = 0;
    while (bytes < PAGE_BYTES && page.size() < mostRows && result.next()) {
      bytes += (long) SHORT_VALUE_BYTES * columns;
      for (int column : longColumns) {
        byte[] value = result.getBytes(column);
        bytes += value == null ? 0 : value.length;
      }
      page.add(reader.apply(result));
    }
    if (page.isEmpty()) {
      result.close();
    }
    return page;
  }
}
