package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.rows.Batch;
import dev.flinkmysql.common.rows.ColumnValues;
import dev.flinkmysql.common.rows.Row;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/** Maps records to rows, and hands them in batches to a protocol, which keeps them out of sight. */
abstract sealed class MySqlWriter<T>
    implements StatefulSinkWriter<T, WriterState>, CommittingSinkWriter<T, Committable>
    permits XaWriter, WriteAheadWriter {
  /** Room for the largest message and its values, in the smallest packet that the checks accept. */
  private static final long MAX_ROW_BYTES = 10 << 20;

  protected final Plan plan;
  private final RowMapping<T> mapping;
  private final @Nullable SerializableFunction<T, Message> origin;
  private final Session session;
  private final Fence fence;
  private final Batch batch;
  private final Counter sent;
  private final Counter skipped;
  private final int subtask;
  private final long epoch;
  private final String epochAsTopic;

  private @Nullable Connection entered;
  private long lastCheckpoint;
  private long sequence;
  private long records;

  MySqlWriter(
      MySqlSink<T> sink, WriterInitContext context, Collection<WriterState> states, int batchSize)
      throws IOException {
    plan = sink.plan();
    mapping = sink.mapping();
    origin = sink.origin();
    fence = new Fence(plan.sink());
    batch = new Batch(batchSize);
    sent = context.metricGroup().getNumRecordsSendCounter();
    skipped = context.metricGroup().counter("skippedRecords");
    subtask = context.getTaskInfo().getIndexOfThisSubtask();
    lastCheckpoint = context.getRestoredCheckpointId().orElse(0);
    try (Connection connection = plan.mysql().connect()) {
      epoch = new Recovery(plan, context, states).run(connection);
    } catch (SQLException e) {
      throw plan.failure(e);
    }
    epochAsTopic = "(epoch " + epoch + ")";
    session = plan.openSession(context.metricGroup());
    mapping.open(context.metricGroup());
  }

  /** Puts a batch where no reader sees it yet. */
  protected abstract void send(Batch batch) throws SQLException;

  /** Makes all that was sent since the last call survive any crash. */
  protected abstract List<Committable> prepare() throws SQLException;

  @Override
  public final void write(T record, Context context) throws IOException {
    Message message =
        origin == null ? new Message(epochAsTopic, subtask, records++, null) : origin.apply(record);
    try {
      @Nullable Object[] values = mapping.map(record);
      if (values == null) {
        skipped.inc();
        return;
      }
      batch.add(toRow(values, message));
    } catch (BadRecord bad) {
      batch.add(new Row(new Object[] {record}, message).rejected(bad.reason()));
    }
    sent.inc();
    if (batch.isFull()) {
      flush(false);
    }
  }

  private Row toRow(@Nullable Object[] mapped, Message message) throws BadRecord {
    List<Column> columns = plan.insert().columns();
    if (mapped.length != columns.size()) {
      throw new Fatal(
          "The row mapping gave %s values for %s columns. The row was not written."
              .formatted(mapped.length, columns.size()));
    }
    @Nullable Object[] values = new Object[mapped.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = ColumnValues.convert(columns.get(i), mapped[i]);
    }
    Row row = new Row(values, message);
    if (row.bytes() > MAX_ROW_BYTES) {
      throw new BadRecord("the row is larger than " + MAX_ROW_BYTES + " bytes");
    }
    return row;
  }

  @Override
  public final void flush(boolean endOfInput) throws IOException {
    try {
      if (!batch.isEmpty()) {
        send(batch);
        batch.clear();
      }
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** Flink calls this at the barrier, after {@link #flush} and before {@link #snapshotState}. */
  @Override
  public final Collection<Committable> prepareCommit() throws IOException {
    try {
      return prepare();
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  @Override
  public final List<WriterState> snapshotState(long checkpointId) throws IOException {
    lastCheckpoint = checkpointId;
    try {
      return List.of(new WriterState(fenced(fence::newestEpoch)));
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** MySQL rolls back an open branch. A prepared one stays, as a checkpoint may hold it. */
  @Override
  public final void close() {
    session.close();
  }

  protected final TransactionId nextId() {
    return new TransactionId(subtask, epoch, ++sequence, lastCheckpoint);
  }

  /** Runs repeatable work on a connection that no newer writer has shut out. */
  protected final <R> R fenced(FunctionWithException<Connection, R, SQLException> work)
      throws SQLException {
    return session.call(
        connection -> {
          if (!connection.equals(entered)) {
            fence.enter(connection, subtask, epoch);
            entered = connection;
          }
          return work.apply(connection);
        });
  }

  /** If a successor has ended our session, a restart would only take the sink back from it. */
  private IOException failure(SQLException e) {
    try (Connection connection = plan.mysql().connect()) {
      fence.requireEpoch(connection, subtask, epoch);
    } catch (SQLException unknown) {
      e.addSuppressed(unknown);
    }
    return plan.failure(e);
  }
}
