package dev.flinkmysql.sql.tables;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.mysql.RawFormat;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.StreamingQuery;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.common.values.TableMapping;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

/**
 * Fetches a {@link History} page by page. Each query starts at the key where the last one ended.
 */
final class HistoryPages {
  /** While a query runs, it holds back purging and every ALTER TABLE. */
  private static final int QUERY_ROWS = 20_000;

  record Entry(RowData row, HistoryPosition position) {}

  private interface Query extends SupplierWithException<List<Entry>, SQLException> {}

  private final History history;
  private final TableMapping fields;
  private final Session session;
  private @Nullable Query running;

  HistoryPages(History history, Counter retries) {
    this.history = history;
    fields = history.fields();
    session = new Session(history.mysql().inUtc(), retries);
  }

  /** Takes the position at the end of the previous page. The page after the last row is empty. */
  List<Entry> after(HistoryPosition position) {
    try {
      return position.done() ? List.of() : session.call(connection -> page(connection, position));
    } catch (SQLException e) {
      throw SqlErrors.failure(e, history.mysql());
    }
  }

  private List<Entry> page(Connection connection, HistoryPosition position) throws SQLException {
    // A failure leaves no query behind, so the next attempt starts one.
    Query query = running;
    running = null;
    List<Entry> page = query == null ? List.of() : query.get();
    if (page.isEmpty()) {
      query = start(connection, position);
      page = query.get();
    }
    running = query;
    return page;
  }

  private Query start(Connection connection, HistoryPosition position) throws SQLException {
    TableKey key = Table.find(connection, fields.table()).flatMap(History::key).orElse(null);
    String order =
        key == null ? "" : key.columns().stream().map(HistoryPages::order).collect(joining(", "));
    if (key == null || (position.last() != null && !order.equals(position.order()))) {
      throw new Fatal(
          "The history in %s is not read to its end, and the table has lost its key (%s).\nPut that back, then start the job again. No data is lost."
              .formatted(fields.table(), position.order()));
    }
    Stream<String> selected =
        Stream.concat(
            fields.columns().stream().map(column -> column.select("")),
            key.columns().stream().map(c -> "CAST(" + RawFormat.select(c) + " AS BINARY)"));
    // By the index of a filter, MySQL would sort all remaining rows for each query.
    String sql =
        "SELECT %s FROM %s FORCE INDEX (%s) WHERE %s%s ORDER BY %s LIMIT %s"
            .formatted(
                selected.collect(joining(", ")),
                fields.table().sql(),
                Sql.quote(key.index().name()),
                key.within(KeyRange.above(position.last())),
                history.conditions().stream().map(" AND "::concat).collect(joining()),
                Sql.quote(key.index().columns()),
                QUERY_ROWS);
    StreamingQuery rows = new StreamingQuery(connection, sql);
    return () ->
        rows.nextPage(
            row ->
                new Entry(
                    fields.read(row),
                    new HistoryPosition(order, key.readAfter(fields.columns().size(), row), false)),
            ScanReader.PAGE_ROWS);
  }

  private static String order(Column column) {
    return column.name() + (column.collation() == null ? "" : " COLLATE " + column.collation());
  }

  /** Any thread may call it, also to break off a query. */
  void close() {
    session.close();
  }
}
