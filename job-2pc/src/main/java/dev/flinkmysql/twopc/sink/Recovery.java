package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * What a writer does before its first row. Transactions that began before the restored checkpoint
 * are the committer's to finish. Those that began after it hold rows that Flink is about to replay,
 * so they are discarded; if one has been committed, the job must not go on.
 */
final class Recovery {
  private final Plan plan;
  private final TaskInfo task;
  private final OptionalLong checkpoint;
  private final long newestEpoch;

  /** A subtask that a rescale added has no state, and goes by the checkpoint's id alone. */
  Recovery(Plan plan, WriterInitContext context, Collection<WriterState> states) {
    this.plan = plan;
    this.task = context.getTaskInfo();
    this.checkpoint = context.getRestoredCheckpointId();
    this.newestEpoch =
        states.stream().mapToLong(WriterState::newestEpoch).min().orElse(Long.MAX_VALUE);
  }

  /**
   * Returns the writer's epoch. It must not be retried on another connection: the error may mean
   * that a newer writer has ended this one's session.
   */
  long run(Connection connection) throws SQLException {
    Fence fence = new Fence(plan.sink());
    Set<Integer> subtasks = fence.subtasksOf(connection, task);
    // A mistaken start must not harm the running job, or the branches of the newest checkpoint.
    requireNothingNewer(connection, subtasks);

    long epoch = fence.raise(connection, subtasks);
    Predicate<TransactionId> replayed =
        id -> (subtasks.contains(id.subtask()) && isNewer(id)) || isAbandoned(id);
    // Both kinds, since the last run may have used the other protocol.
    if (plan.protocol() == Protocol.XA || Branches.mayList(connection)) {
      new Branches(plan.sink()).rollBackIf(connection, replayed);
    }
    plan.staging().discardIf(connection, replayed);

    // An old committer may have been quicker than the sweep.
    requireNothingNewer(connection, subtasks);
    return epoch;
  }

  private boolean isNewer(TransactionId id) {
    return id.afterCheckpoint() >= checkpoint.orElse(0) || id.epoch() > newestEpoch;
  }

  /**
   * Left by an earlier job that started after the checkpoint was taken. Every writer sweeps these,
   * because one without state cannot recognise its own.
   */
  private boolean isAbandoned(TransactionId id) {
    return id.epoch() > newestEpoch && id.epoch() <= plan.epochAtSubmission();
  }

  private void requireNothingNewer(Connection connection, Set<Integer> subtasks)
      throws SQLException {
    for (TransactionId marker : new Ledger(plan.sink()).committed(connection)) {
      if (checkpoint.isPresent()) {
        if (isNewer(marker)) {
          throw Failures.staleRestore(plan.sink());
        }
      } else if (marker.epoch() <= plan.epochAtSubmission()
          || subtasks.contains(marker.subtask())) {
        // Other markers are fine: in batch mode a subtask may commit before the next one starts.
        throw new Fatal(Failures.alreadyWritten(plan.sink()));
      }
    }
  }
}
