package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.time.Deadline;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/**
 * What a writer does before its first row. Transactions that began before the restored checkpoint
 * are the committers' to finish. Those that began after it hold rows that Flink is about to replay,
 * so they are discarded; if one has been committed, the job must not go on.
 */
final class WriterRecovery {
  /**
   * @param discardAtCommit the first of each run of transactions that the first commit is to
   *     discard
   */
  record Result(long epoch, List<TransactionId> discardAtCommit) {}

  private static final Duration LONGEST_WAIT = Duration.ofMinutes(30);
  private static final long PAUSE_MILLIS = 100;

  private final SinkPlan plan;
  private final RecoveryErrors errors;
  private final TaskInfo task;
  private final OptionalLong checkpoint;
  private final Collection<WriterState> states;
  private final long newestEpoch;
  private final Markers markers;
  private final PreparedTransactions uncommitted;

  /** A subtask that a rescale added has no state, and goes by the checkpoint's id alone. */
  WriterRecovery(SinkPlan plan, WriterInitContext context, Collection<WriterState> states) {
    this.plan = plan;
    this.states = states;
    errors = plan.errors();
    task = context.getTaskInfo();
    checkpoint = context.getRestoredCheckpointId();
    newestEpoch = states.stream().mapToLong(WriterState::newestEpoch).min().orElse(Long.MAX_VALUE);
    markers = new Markers(plan.sink());
    uncommitted = new PreparedTransactions(plan.sink());
  }

  /**
   * It must not be retried on another connection: the error may mean that a newer writer has ended
   * this one's session.
   */
  Result run(Connection connection) throws SQLException, InterruptedException {
    Fence fence = new Fence(plan.sink());
    Set<Integer> subtasks = fence.subtasksOf(connection, task);
    // A mistaken start must not harm the running job, or what the newest checkpoint holds.
    requireNothingNewer(connection, subtasks);
    awaitCommitted(
        connection, states.stream().flatMap(state -> state.prepared().stream()).toList());

    Fence.Epochs predecessors = fence.epochs(connection);
    long epoch = fence.raise(connection, subtasks);
    List<TransactionId> discardAtCommit = discardReplayed(connection, subtasks, predecessors);
    // An old committer may have been quicker than that.
    requireNothingNewer(connection, subtasks);
    if (plan.bookmark() != null) {
      beginPositions(connection, plan.bookmark(), subtasks, epoch);
    }
    return new Result(epoch, discardAtCommit);
  }

  /**
   * When a task fails during {@code flink stop}, Flink restarts its region from the last checkpoint
   * while other regions commit the savepoint. That savepoint is then the only state that can be
   * restored, so what this job prepared just before the restart is spared until the next commit.
   */
  private List<TransactionId> discardReplayed(
      Connection connection, Set<Integer> subtasks, Fence.Epochs predecessors) throws SQLException {
    Predicate<TransactionId> replayed =
        id ->
            (subtasks.contains(id.subtask()) && id.beganAfter(checkpoint.orElse(0), newestEpoch))
                || isOfAbandonedJob(id);
    Predicate<TransactionId> discardAtCommit =
        id -> id.epoch() > plan.epochAtSubmission() && id.epoch() == predecessors.of(id.subtask());
    if (plan.bookmark() != null) {
      // A branch locks the positions that the replay stores again, and MySQL alone can go on.
      new XaBranches(plan.sink()).rollBackIf(connection, replayed);
    }
    uncommitted.discardIf(connection, replayed.and(discardAtCommit.negate()));
    return TransactionId.lastOfEachSubtask(
        uncommitted.list(connection).stream().filter(replayed), TransactionId.ORDER.reversed());
  }

  /**
   * Say that job A took the restored savepoint 9, job B then ran from checkpoint 5 and was
   * cancelled, and this is job C. B's transactions follow checkpoint 5, so they seem to be part of
   * savepoint 9. Only their epoch, later than the savepoint and earlier than C, gives them away. A
   * subtask that a rescale added has no state to compare it with, so the others discard them too.
   */
  private boolean isOfAbandonedJob(TransactionId id) {
    return id.epoch() > newestEpoch && id.epoch() <= plan.epochAtSubmission();
  }

  private void requireNothingNewer(Connection connection, Set<Integer> subtasks)
      throws SQLException {
    Bookmark bookmark = plan.bookmark();
    if (checkpoint.isPresent()) {
      errors.requireLevel(connection, Expectation.atRestore(checkpoint.getAsLong(), newestEpoch));
    } else if (bookmark == null) {
      errors.requireLevel(connection, Expectation.atFirstStart(plan.epochAtSubmission(), subtasks));
    } else if (bookmark.whyStateIsNeeded() != null) {
      throw new Fatal(bookmark.whyStateIsNeeded());
    }
  }

  /**
   * After a rescale, another task may still be committing these. Waiting for it puts the new epoch
   * after them in MySQL's history, so that a server which has lost them has lost the epoch too.
   */
  private void awaitCommitted(Connection connection, List<TransactionId> restored)
      throws SQLException, InterruptedException {
    Deadline deadline = Deadline.fromNow(LONGEST_WAIT);
    for (TransactionId id : restored) {
      while (!id.isCommitted(markers.committed(connection))) {
        if (!uncommitted.list(connection).contains(id)) {
          // This reads the markers again, because the commit may have come between the two reads.
          errors.requireLevel(connection, Expectation.committed(id));
        }
        if (deadline.isOverdue()) {
          throw new SQLTransientException("The restored transaction " + id + " is not committed");
        }
        Thread.sleep(PAUSE_MILLIS);
      }
    }
  }

  private void beginPositions(
      Connection connection, Bookmark bookmark, Set<Integer> subtasks, long epoch)
      throws SQLException {
    Positions positions = new Positions(plan.sink());
    String topicId = bookmark.start().topicId();
    if (states.stream().anyMatch(WriterState::format1)) {
      // Whatever is there is from a later run, and does not describe this state's rows.
      positions.forget(connection);
    }
    if (checkpoint.isEmpty()) {
      errors.requireLevel(connection, Expectation.atBookmark(bookmark));
      positions.storeStart(connection, bookmark, plan.epochAtSubmission());
      restartCheckpointIds(connection, subtasks, epoch);
    }
    positions.storeReading(
        connection,
        topicId,
        checkpoint.isEmpty() || bookmark.newTopic(),
        plan.target().requiredColumnNames());
  }

  /**
   * A job without state counts checkpoints from 1, so old markers would seem newer than its own.
   */
  private void restartCheckpointIds(Connection connection, Set<Integer> subtasks, long epoch)
      throws SQLException {
    for (TransactionId old :
        TransactionId.lastOfEachSubtask(
            markers.committed(connection).stream(), TransactionId.ORDER)) {
      if (subtasks.contains(old.subtask())) {
        markers.mark(connection, new TransactionId(old.subtask(), epoch, 0, 0));
        markers.forgetOlder(connection, old.subtask());
      }
    }
  }
}
