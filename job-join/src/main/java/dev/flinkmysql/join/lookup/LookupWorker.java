package dev.flinkmysql.join.lookup;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableWatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.metrics.Counter;

/**
 * Runs batches on one connection. A query depends on the types and collations of the table's
 * columns. So its result counts only if the table still has the same definition afterwards.
 */
final class LookupWorker<V> implements Batcher.Fetcher<List<?>, List<V>> {
  private final MySql mysql;
  private final Session session;
  private final TableWatch watch;
  private final List<String> keyColumns;
  private final boolean keyWasUnique;
  private final Projection<V> projection;
  private final Counter queries;
  private Table definition;
  private BatchQuery<V> query;

  LookupWorker(
      LookupTable table,
      List<String> keyColumns,
      Projection<V> projection,
      Counter queries,
      Counter retries) {
    this.keyColumns = keyColumns;
    this.projection = projection;
    this.queries = queries;
    mysql = table.mysql();
    session = new Session(mysql, retries, table.settings().retryOutageFor());
    definition = table.definition();
    watch = new TableWatch(definition);
    query = new BatchQuery<>(definition, keyColumns, projection);
    keyWasUnique = definition.identifyingKey(keyColumns).isPresent();
  }

  @Override
  public List<List<V>> fetch(List<List<?>> keys) {
    queries.inc();
    try {
      return session.call(connection -> ask(connection, keys));
    } catch (SQLException e) {
      throw SqlErrors.failure(e, mysql);
    }
  }

  @Override
  public void close() {
    session.close();
  }

  private List<List<V>> ask(Connection connection, List<List<?>> keys) throws SQLException {
    while (true) {
      List<List<V>> matches;
      try {
        matches = query.run(connection, keys);
      } catch (SQLException | Fatal | NumberFormatException failure) {
        boolean outage = failure instanceof SQLException e && SqlErrors.isTransient(e);
        if (outage || !rebuildIfAltered(connection)) {
          throw failure;
        }
        continue;
      }
      if (!rebuildIfAltered(connection)) {
        requireStillUnique(connection, matches);
        return matches;
      }
    }
  }

  /** A job that expects one row for each key would pick any of several, or count a record twice. */
  private void requireStillUnique(Connection connection, List<List<V>> matches)
      throws SQLException {
    if (keyWasUnique
        && matches.stream().anyMatch(rows -> rows.size() > 1)
        && watch.peek(connection).identifyingKey(keyColumns).isEmpty()) {
      throw watch.changed(
          "has lost its unique index on %s, and now has several rows for one key. Keep one of each"
              .formatted(String.join(", ", keyColumns)));
    }
  }

  /**
   * Builds the query again if the columns have changed, and returns whether they have. A missing
   * column counts as an outage, so the job waits for it.
   */
  private boolean rebuildIfAltered(Connection connection) throws SQLException {
    Table now = watch.peek(connection);
    if (now.columns().equals(definition.columns()) && now.engine().equals(definition.engine())) {
      return false;
    }
    try {
      query = new BatchQuery<>(now, keyColumns, projection);
    } catch (Refusal lacksColumn) {
      throw watch.changed("was altered. " + lacksColumn.getMessage() + " Put the column back");
    }
    definition = now;
    return true;
  }
}
