package dev.flinkmysql.periodic.analysis;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.Failures;
import dev.flinkmysql.periodic.analysis.Analysis.RowWriter;
import dev.flinkmysql.periodic.ledger.Ledger;
import dev.flinkmysql.periodic.ledger.Ledger.Writes;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;

/**
 * Collects a round's results in one subtask, and on the round's watermark swaps them for the
 * table's rows in one transaction. Readers see the old round or the new one. It needs no state: a
 * failure makes the source read the round again.
 */
record ReplaceSink<T>(MySql target, Ledger ledger, List<Column> columns, RowWriter<T> rowWriter)
    implements Sink<T> {

  /** They wait on the heap, and go in one transaction. */
  private static final int MOST_RESULTS = 200_000;

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return new Writer(context);
  }

  private final class Writer implements SinkWriter<T> {
    private final TableName table = ledger.targets().get(0);
    private final Map<Long, List<List<?>>> rowsByAttempt = new HashMap<>();
    private final Session session;
    private final Counter rowsWritten;

    Writer(WriterInitContext context) {
      MySql batching = target.with("rewriteBatchedStatements", "true");
      session = new Session(batching, context.metricGroup().counter("writeRetries"));
      rowsWritten = context.metricGroup().counter("rowsWritten");
    }

    @Override
    public void write(T result, Context context) {
      List<List<?>> rows =
          rowsByAttempt.computeIfAbsent(context.timestamp(), t -> new ArrayList<>());
      if (rows.size() == MOST_RESULTS) {
        throw Failures.stop(
            "A round of the analysis gave more than " + MOST_RESULTS + " rows, the limit.",
            "Make its groups coarser");
      }
      rows.add(rowWriter.values(result));
    }

    /** A round with no results has a watermark too, which empties the table. */
    @Override
    public void writeWatermark(Watermark watermark) {
      long attempt = watermark.getTimestamp();
      List<List<?>> rows = rowsByAttempt.getOrDefault(attempt, List.of());
      rowsByAttempt.keySet().removeIf(older -> older <= attempt);
      try {
        if (session.transaction(connection -> replace(connection, attempt, rows))) {
          rowsWritten.inc(rows.size());
        }
      } catch (SQLException e) {
        throw Failures.of(e, "Writing to " + table);
      }
    }

    /** The ledger turns away the watermark of an abandoned attempt, and that of the input's end. */
    private boolean replace(Connection connection, long attempt, List<List<?>> rows)
        throws SQLException {
      if (!ledger.writerDone(connection, attempt, 0, 1)) {
        return false;
      }
      long deleted = Sql.execute(connection, "DELETE FROM " + table.sql());
      String insert =
          "INSERT INTO %s (%s) VALUES (%s)"
              .formatted(
                  table.sql(),
                  Sql.quote(columns.stream().map(Column::name).toList()),
                  String.join(",", Collections.nCopies(columns.size(), "?")));
      try (PreparedStatement statement = connection.prepareStatement(insert)) {
        for (List<?> row : rows) {
          for (int i = 0; i < row.size(); i++) {
            statement.setObject(i + 1, row.get(i));
          }
          statement.addBatch();
        }
        statement.executeBatch();
        // Strict mode lets a DECIMAL be rounded with only a note.
        if (statement.getWarnings() != null) {
          throw Failures.stop(
              table + " would change a result: " + statement.getWarnings().getMessage() + ".",
              "Widen the column");
        }
      }
      return ledger.admit(connection, attempt, 0, new Writes(rows.size(), deleted));
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {
      session.close();
    }
  }
}
