package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * Phase one. Hands batches to a protocol, which keeps them out of sight, and at each barrier tells
 * the committer what it has prepared.
 */
final class MySqlWriter<T>
    implements StatefulSinkWriter<T, WriterState>, CommittingSinkWriter<T, Committable> {
  private final SinkPlan plan;
  private final Protocol protocol;
  private final WriterSession session;
  private final BatchBuilder<T> batches;
  private final boolean restored;

  /** What MySQL must have committed before this writer's next transaction. */
  private List<TransactionId> earlier = List.of();

  private boolean beforeFirstBarrier = true;
  private List<TransactionId> discardAtCommit;
  private long firstUnprepared = 1;
  private RowCounts written = RowCounts.ZERO;

  MySqlWriter(
      SinkPlan plan,
      RecordFormat<T> format,
      WriterInitContext context,
      Collection<WriterState> states)
      throws IOException {
    this.plan = plan;
    restored = context.getRestoredCheckpointId().isPresent();
    WriterRecovery.Result start;
    long packet;
    try (Connection connection = plan.connectAndCreateTables()) {
      start = new WriterRecovery(plan, context, states).run(connection);
      packet = Sql.largestPacket(connection);
    } catch (SQLException e) {
      throw SqlErrors.failure(e, plan.mysql());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(e);
    }
    discardAtCommit = start.discardAtCommit();
    protocol = plan.open(plan.protocol());
    session =
        new WriterSession(
            plan.openSession(context.metricGroup()),
            plan.errors(),
            new TransactionId(
                context.getTaskInfo().getIndexOfThisSubtask(),
                start.epoch(),
                firstUnprepared,
                context.getRestoredCheckpointId().orElse(0)));
    batches =
        new BatchBuilder<>(
            plan,
            format,
            context.metricGroup(),
            protocol.rowsPerBatch(),
            packet,
            batch -> written = written.plus(protocol.write(session, batch)));
  }

  @Override
  public void write(T record, Context context) {
    try {
      batches.add(record);
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  @Override
  public void flush(boolean endOfInput) {
    try {
      batches.flush();
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** Flink calls this at the barrier, after {@link #flush} and before {@link #snapshotState}. */
  @Override
  public Collection<Committable> prepareCommit() {
    try {
      protocol.prepare();
      if (beforeFirstBarrier) {
        // After a rescale our partitions' earlier rows are other subtasks', committed only by now.
        earlier = session.call(c -> new Markers(plan.sink()).expected(c, restored));
        beforeFirstBarrier = false;
      }
    } catch (SQLException e) {
      throw failure(e);
    }
    int transactions = Math.toIntExact(session.upcoming().sequence() - firstUnprepared);
    Committable prepared =
        new Committable(
            plan.protocol(),
            session.upcoming().plus(-transactions),
            transactions,
            written,
            earlier,
            discardAtCommit,
            batches.takeFirstOffsets());
    if (transactions > 0) {
      earlier =
          TransactionId.lastOfEachSubtask(
              Stream.concat(earlier.stream(), Stream.of(prepared.last())), TransactionId.ORDER);
    }
    firstUnprepared += transactions;
    written = RowCounts.ZERO;
    discardAtCommit = List.of();
    return List.of(prepared);
  }

  @Override
  public List<WriterState> snapshotState(long checkpointId) {
    session.passed(checkpointId);
    try {
      return List.of(new WriterState(session.call(session::requireEpoch), earlier, false));
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** What is prepared stays, as a checkpoint may hold it. MySQL rolls back an open branch. */
  @Override
  public void close() {
    session.close();
  }

  /** If a successor has ended our session, a restart would only take the sink back from it. */
  private RuntimeException failure(SQLException e) {
    try (Connection connection = plan.mysql().connect()) {
      session.requireEpoch(connection);
    } catch (SQLException unknown) {
      e.addSuppressed(unknown);
    }
    return SqlErrors.failure(e, plan.mysql());
  }
}
