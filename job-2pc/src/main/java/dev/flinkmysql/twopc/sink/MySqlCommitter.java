package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.write.RowBuffer;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Phase two. Makes the rows of a completed checkpoint visible. For each transaction it reads the
 * markers, skips the transaction if it is committed, and otherwise applies it. That is safe to
 * repeat, as Flink does after a restore, because of these invariants:
 *
 * <ol>
 *   <li>A transaction's rows, dead letters, positions and marker commit together. So it is
 *       committed if and only if its subtask has its marker, or a later one.
 *   <li>A subtask's transactions commit in order, and only after those in {@link
 *       Committable#after}. So MySQL never has a gap before a marker.
 *   <li>A committer holds the subtask's lock from the read of the markers until after the commit.
 *       So no other session, such as that of a frozen committer, commits in between.
 *   <li>A prepared transaction ends by a commit or by a discard, and never by both. Whoever comes
 *       second does not find it.
 *   <li>If MySQL is not level with the state, or a transaction is lost, the job stops. The
 *       committer never passes over a transaction that no marker covers.
 * </ol>
 */
final class MySqlCommitter implements Committer<Committable> {
  private static final TableWriter.Written SKIPPED = new TableWriter.Written(1, 0, 0);

  private final SinkPlan plan;
  private final RecoveryErrors errors;
  private final Session session;
  private final Map<Protocol.Kind, Protocol> protocols = new EnumMap<>(Protocol.Kind.class);
  private final Counter rowsCommitted;
  private final Counter deadLetters;
  private final long restoredCheckpoint;
  private long maxBytes = TableWriter.TRANSACTION_BYTES;

  MySqlCommitter(SinkPlan plan, CommitterInitContext context) {
    this.plan = plan;
    restoredCheckpoint = context.getRestoredCheckpointId().orElse(0);
    errors = plan.errors();
    rowsCommitted = context.metricGroup().counter("rowsCommitted");
    deadLetters = context.metricGroup().counter("deadLetters");
    // An earlier committer that froze in a transaction holds row locks that any subtask may need.
    try (Connection connection = plan.connectAndCreateTables()) {
      for (int subtask : new Fence(plan.sink()).subtasksOf(connection, context.getTaskInfo())) {
        plan.sink().committingLock(subtask).evictHolder(connection);
      }
    } catch (SQLException e) {
      throw SqlErrors.failure(e, plan.mysql());
    }
    session = plan.openSession(context.metricGroup());
  }

  @Override
  public void commit(Collection<CommitRequest<Committable>> requests) throws InterruptedException {
    for (CommitRequest<Committable> request : requests) {
      try {
        commitOrStop(request.getCommittable());
      } catch (SQLException e) {
        throw SqlErrors.failure(e, plan.mysql());
      }
    }
  }

  private void commitOrStop(Committable committable) throws SQLException, InterruptedException {
    try {
      if (!committable.replayed().isEmpty()) {
        session.call(connection -> discardReplayed(connection, committable));
      }
      RowCounts written = commitTransactions(committable);
      rowsCommitted.inc(written.rows());
      deadLetters.inc(written.deadLetters());
      session.transaction(connection -> cleanUp(connection, committable));
    } catch (Fatal stop) {
      // If another run has discarded the transactions, the message must say so. After a message
      // about outdated state, an embedded run would start again and take the sink back.
      Expectation expected = Expectation.afterFailedCommit(committable.first(), restoredCheckpoint);
      session.call(connection -> errors.requireLevel(connection, expected));
      throw stop;
    }
  }

  /** Returns what was not committed before. */
  private RowCounts commitTransactions(Committable committable)
      throws SQLException, InterruptedException {
    if (committable.transactions() == 0) {
      // There is nothing to apply, but the read notices a MySQL that has gone back in time.
      session.call(connection -> readMarkers(connection, committable, committable.first()));
      return RowCounts.ZERO;
    }
    Protocol protocol = protocols.computeIfAbsent(committable.protocol(), plan::open);
    RowCounts counts = RowCounts.ZERO;
    for (int done = 0; done < committable.transactions(); ) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      try {
        TableWriter.Written written =
            commitFrom(protocol, committable, committable.first().plus(done));
        done += written.batches();
        counts = counts.plus(new RowCounts(written.rows(), written.deadLetters()));
      } catch (SQLException e) {
        // The binary log holds whole rows, which may be much larger than the values that we send.
        if (!SqlErrors.isTooLarge(e) || maxBytes == 0) {
          throw e;
        }
        maxBytes = maxBytes > RowBuffer.BATCH_BYTES ? maxBytes / 4 : 0;
      }
    }
    return counts;
  }

  private TableWriter.Written commitFrom(
      Protocol protocol, Committable committable, TransactionId id) throws SQLException {
    FunctionWithException<Connection, TableWriter.Written, SQLException> commitOnce =
        connection -> {
          List<TransactionId> markers = readMarkers(connection, committable, id);
          if (id.isCommitted(markers)) {
            return SKIPPED;
          }
          return protocol.commit(
              connection, committable, id, maxBytes, () -> errors.lost(committable));
        };
    // MySQL refuses XA COMMIT inside another transaction.
    boolean xa = committable.protocol() == Protocol.Kind.XA;
    return xa ? session.call(commitOnce) : session.transaction(commitOnce);
  }

  /** Takes the subtask's lock first, and stops the job unless MySQL is level with the state. */
  private List<TransactionId> readMarkers(
      Connection connection, Committable committable, TransactionId id) throws SQLException {
    plan.sink().committingLock(id.subtask()).seize(connection);
    return errors.requireLevel(connection, Expectation.beforeCommit(committable, id)).markers();
  }

  /**
   * Discards the transactions that the writer kept at its restart, because this checkpoint holds
   * their records again. If one of them has been committed, a savepoint has completed that is newer
   * than this job's state, and the job stops. The first check then leaves the others to that
   * savepoint. The second check sees a commit that came just before the discard.
   */
  private boolean discardReplayed(Connection connection, Committable committable)
      throws SQLException {
    errors.requireLevel(connection, Expectation.beforeDiscard(committable));
    new PreparedTransactions(plan.sink()).discardIf(connection, committable::replays);
    errors.requireLevel(connection, Expectation.beforeDiscard(committable));
    return true;
  }

  /** Deletes the markers and positions that newer ones have replaced, and releases the lock. */
  private boolean cleanUp(Connection connection, Committable committable) throws SQLException {
    if (committable.transactions() > 0) {
      new Markers(plan.sink()).forgetOlder(connection, committable.first().subtask());
    }
    TopicPositions read = committable.firstOffsets();
    if (read != null) {
      new Positions(plan.sink()).forgetOlder(connection, read.topicId(), read.next().keySet());
    }
    NamedLock.releaseAll(connection);
    return true;
  }

  @Override
  public void close() {
    session.close();
  }
}
