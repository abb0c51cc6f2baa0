package dev.flinkmysql.sql.write;

import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SINK_BUFFER_FLUSH_INTERVAL;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SINK_BUFFER_FLUSH_MAX_ROWS;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.twopc.connector.InsertTarget;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.data.RowData;

/**
 * Writes rows as they come, with no bookkeeping: for bounded statements, and for streams that ask
 * for at least once.
 *
 * @param dependent whether a row can depend on a later one: the rest of its update, or the change
 *     that frees its unique value
 * @param lanes how many connections a subtask writes independent rows on
 * @param oneTransaction whether all rows are committed together, at the end of the input
 * @param commitMarker the file to create before the first row is committed, or else empty
 */
record DirectSink(
    InsertTarget target,
    boolean dependent,
    int lanes,
    int batchRows,
    long intervalMillis,
    boolean oneTransaction,
    String commitMarker)
    implements Sink<RowData> {
  static final long BATCH_BYTES = 2 << 20;
  private static final int BATCH_ROWS = 5000;
  private static final int LANES = 3;

  /** A writer that can send what it has, without waiting for a checkpoint. */
  interface Writer extends SinkWriter<RowData> {
    void sendEarly() throws InterruptedException;
  }

  static DirectSink of(
      InsertTarget target, boolean dependent, ReadableConfig options, ReadableConfig flink) {
    boolean oneTransaction = flink.get(JdbcInsertSink.ONE_TRANSACTION);
    return new DirectSink(
        target,
        dependent,
        dependent || oneTransaction || orderShows(target) ? 1 : LANES,
        options.getOptional(SINK_BUFFER_FLUSH_MAX_ROWS).filter(n -> n > 0).orElse(BATCH_ROWS),
        options.get(SINK_BUFFER_FLUSH_INTERVAL).toMillis(),
        oneTransaction,
        flink.get(JdbcInsertSink.COMMIT_MARKER));
  }

  /** It does where MySQL numbers the rows, and where a row refers to an earlier one. */
  private static boolean orderShows(InsertTarget target) {
    if (target.table().primaryKey().isEmpty()
        || target.table().columns().stream()
            .anyMatch(column -> column.autoIncrement() && !target.columns().contains(column))) {
      return true;
    }
    String references =
        "SELECT 1 FROM information_schema.key_column_usage WHERE table_schema = ?"
            + " AND table_name = ? AND referenced_table_name = table_name";
    TableName name = target.table().name();
    return !target
        .mysql()
        .check(c -> Sql.query(c, references, row -> true, name.database(), name.name()))
        .isEmpty();
  }

  @Override
  public SinkWriter<RowData> createWriter(WriterInitContext context) {
    Writer writer =
        dependent
            ? new ChangelogWriter(this, context.metricGroup())
            : new ParallelWriter(this, context.metricGroup());
    if (intervalMillis > 0) {
      sendLater(writer, context.getProcessingTimeService());
    }
    return writer;
  }

  private void sendLater(Writer writer, ProcessingTimeService timers) {
    var unused =
        timers.registerTimer(
            timers.getCurrentProcessingTime() + intervalMillis,
            time -> {
              writer.sendEarly();
              sendLater(writer, timers);
            });
  }
}
