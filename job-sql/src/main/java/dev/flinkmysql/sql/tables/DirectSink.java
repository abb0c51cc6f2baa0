package dev.flinkmysql.sql.tables;

import static dev.flinkmysql.sql.tables.JdbcInsertSink.COMMIT_MARKER;
import static dev.flinkmysql.sql.tables.JdbcInsertSink.ONE_TRANSACTION;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SINK_BUFFER_FLUSH_INTERVAL;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SINK_BUFFER_FLUSH_MAX_ROWS;

import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.twopc.connector.InsertTarget;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.data.RowData;

/**
 * Writes rows as they come, with no bookkeeping: for bounded statements, and for streams that ask
 * for at least once.
 *
 * @param stream whether the input is unbounded. Its user has accepted that rows are repeated.
 * @param changelog whether a row can depend on a later one: the rest of its update, or the change
 *     that frees its unique value
 * @param connections how many connections each subtask writes on. A scan is one query, and so one
 *     subtask. Spreading its rows here costs no shuffle, which batch mode would do on disk.
 * @param oneTransaction whether all rows are committed together, at the end of the input
 * @param commitMarker the file to create before the first row is committed, or else empty
 */
record DirectSink(
    InsertTarget target,
    boolean stream,
    boolean changelog,
    int connections,
    int maxRows,
    long intervalMillis,
    boolean oneTransaction,
    String commitMarker)
    implements Sink<RowData> {
  private static final int MAX_ROWS = 5000;
  private static final int CONNECTIONS = 3;

  static DirectSink of(
      InsertTarget target,
      boolean stream,
      boolean changelog,
      ReadableConfig options,
      ReadableConfig flink) {
    boolean oneTransaction = flink.get(ONE_TRANSACTION);
    // The longer the changes of a changelog wait, the more of them replace each other.
    int usualMaxRows = changelog ? Integer.MAX_VALUE : MAX_ROWS;
    return new DirectSink(
        target,
        stream,
        changelog,
        changelog || oneTransaction || orderMatters(target) ? 1 : CONNECTIONS,
        options.getOptional(SINK_BUFFER_FLUSH_MAX_ROWS).filter(n -> n > 0).orElse(usualMaxRows),
        options.get(SINK_BUFFER_FLUSH_INTERVAL).toMillis(),
        oneTransaction,
        flink.get(COMMIT_MARKER));
  }

  /** The order matters if MySQL numbers the rows, or if a row can refer to an earlier one. */
  private static boolean orderMatters(InsertTarget target) {
    Table table = target.table();
    return table.primaryKey().isEmpty()
        || table.columns().stream()
            .anyMatch(c -> c.autoIncrement() && !target.columns().contains(c))
        || target.mysql().check(table::refersToItself);
  }

  @Override
  public SinkWriter<RowData> createWriter(WriterInitContext context) {
    DirectWriter writer = new DirectWriter(this, context.metricGroup());
    if (intervalMillis > 0) {
      writer.sendEvery(intervalMillis, context.getProcessingTimeService());
    }
    return writer;
  }
}
