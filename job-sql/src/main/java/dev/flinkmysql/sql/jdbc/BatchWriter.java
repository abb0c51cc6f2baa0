package dev.flinkmysql.sql.jdbc;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.SqlErrors;
import java.io.IOException;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.connector.jdbc.JdbcExecutionOptions;
import org.apache.flink.connector.jdbc.internal.JdbcOutputFormat;
import org.apache.flink.connector.jdbc.internal.JdbcOutputSerializer;
import org.apache.flink.connector.jdbc.internal.executor.JdbcBatchStatementExecutor;
import org.apache.flink.connector.jdbc.internal.executor.TableBufferReducedStatementExecutor;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.IOUtils;

/**
 * The stock output format, with its batches, timer and retries. Here a batch is also capped in
 * bytes, a rejected row is not tried again, and closing neither writes nor throws.
 */
final class BatchWriter implements SinkWriter<RowData> {
  private static final long BATCH_BYTES = 4 << 20;

  private final WritePlan plan;
  private final Connections connections;
  private final Output output;
  private final Counter sent;
  private final boolean keysCanCollide;
  private volatile boolean closed;
  private long bytes;
  private boolean lastWasDelete;

  BatchWriter(
      MySql mysql, WritePlan plan, JdbcExecutionOptions batching, SinkWriterMetricGroup metrics)
      throws IOException {
    this.plan = plan;
    this.keysCanCollide = plan.keysCanCollide();
    this.sent = metrics.getNumRecordsSendCounter();
    this.connections = new Connections(mysql, metrics.counter("retries"));
    this.output = new Output(batching);
    // No serializer: write() hands over copies.
    output.open(JdbcOutputSerializer.of(null));
  }

  @Override
  public void write(RowData row, Context context) throws IOException {
    boolean delete =
        row.getRowKind() == RowKind.DELETE || row.getRowKind() == RowKind.UPDATE_BEFORE;
    // A batch deletes last, but a row must be gone before another can take its unique value.
    if (bytes >= BATCH_BYTES || (keysCanCollide && lastWasDelete && !delete)) {
      flush(false);
    }
    lastWasDelete = delete;
    // Not Flink's inner values, but the statement's parameters.
    GenericRowData parameters = new GenericRowData(row.getRowKind(), plan.written().size());
    for (int i = 0; i < parameters.getArity(); i++) {
      int position = plan.written().get(i);
      Object value = plan.fields().get(position).stored(row, position);
      parameters.setField(i, value);
      bytes += value instanceof String s ? s.length() : value instanceof byte[] b ? b.length : 8;
    }
    output.writeRecord(parameters);
    sent.inc();
  }

  @Override
  public void flush(boolean endOfInput) throws IOException {
    output.flush();
    bytes = 0;
  }

  /**
   * Flink has flushed by now if all went well. An exception from here would end the TaskManager.
   */
  @Override
  public void close() {
    closed = true;
    connections.closeConnection();
    IOUtils.closeQuietly(output);
    connections.closeConnection();
  }

  private static JdbcBatchStatementExecutor<RowData> executor(WritePlan plan) {
    JdbcBatchStatementExecutor<RowData> inserts =
        JdbcBatchStatementExecutor.simple(plan.insert(), BatchWriter::bind);
    if (!plan.updating()) {
      return inserts;
    }
    List<Integer> key =
        Stream.concat(plan.key().stream(), plan.textKey().stream())
            .map(plan.written()::indexOf)
            .toList();
    return new TableBufferReducedStatementExecutor(
        inserts,
        JdbcBatchStatementExecutor.simple(plan.delete(), BatchWriter::bind),
        row -> GenericRowData.of(key.stream().map(((GenericRowData) row)::getField).toArray()));
  }

  private static void bind(PreparedStatement statement, RowData parameters) throws SQLException {
    for (int i = 0; i < parameters.getArity(); i++) {
      statement.setObject(i + 1, ((GenericRowData) parameters).getField(i));
    }
  }

  private final class Output
      extends JdbcOutputFormat<RowData, RowData, JdbcBatchStatementExecutor<RowData>> {
    private static final long serialVersionUID = 1L;

    Output(JdbcExecutionOptions batching) {
      super(connections, batching, () -> executor(plan));
    }

    @Override
    protected void attemptFlush() throws SQLException {
      if (closed) {
        return;
      }
      try {
        // Reconnecting before anything is sent is safe without a key, too.
        if (!connections.isConnectionValid()) {
          updateExecutor(true);
        }
        super.attemptFlush();
      } catch (ClassNotFoundException e) {
        throw new IllegalStateException(e);
      } catch (SQLException e) {
        if (closed || SqlErrors.isTransient(e)) {
          throw e;
        }
        // In a batch, the driver reports a lost connection as a closed statement.
        if (e.getErrorCode() == 0 && !connections.isConnectionValid()) {
          throw new SQLException(
              "The connection broke during a write to " + plan.table().name() + ".", e);
        }
        String cause =
            e.getErrorCode() == MysqlErrorNumbers.ER_SUBQUERY_NO_1_ROW
                ? plan.collision()
                : e.getMessage();
        throw new Fatal("MySQL rejected a row for %s: %s.".formatted(plan.table().name(), cause));
      }
    }
  }
}
