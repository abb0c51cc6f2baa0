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
 * What a writer does before its first row. The committers finish the transactions that began before
 * the restored checkpoint. Those that began after it hold rows that Flink is about to replay, so
 * the writer discards them. If one of those has been committed, the job stops.
 */
final class WriterRecovery {
  /** The writer's epoch, and {@link Committable#replayed} for its first checkpoint. */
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
  private final PreparedTransactions prepared;

  /** A subtask that a rescale has added has no state, so it knows only the checkpoint's id. */
  WriterRecovery(SinkPlan plan, WriterInitContext context, Collection<WriterState> states) {
    this.plan = plan;
    this.states = states;
    errors = plan.errors();
    task = context.getTaskInfo();
    checkpoint = context.getRestoredCheckpointId();
    newestEpoch = states.stream().mapToLong(WriterState::newestEpoch).min().orElse(Long.MAX_VALUE);
    markers = new Markers(plan.sink());
    prepared = new PreparedTransactions(plan.sink());
  }

  /**
   * The caller must not retry this on another connection. An error may mean that a newer writer has
   * ended this session, and a retry would take the subtask back from that writer.
   */
  Result run(Connection connection) throws SQLException, InterruptedException {
    Fence fence = new Fence(plan.sink());
    Set<Integer> subtasks = fence.subtasksOf(connection, task);
    // This check comes before any change. A start from the wrong state must not stop the running
    // job, nor discard the transactions of the newest checkpoint.
    requireNothingNewer(connection, subtasks);
    awaitCommitted(
        connection, states.stream().flatMap(state -> state.prepared().stream()).toList());

    Fence.Epochs predecessors = fence.epochs(connection);
    long epoch = fence.raise(connection, subtasks);
    fence.noteTarget(connection, plan.target().table().name());
    List<TransactionId> discardAtCommit = discardReplayed(connection, subtasks, predecessors);
    // An old committer may have committed a transaction just before it would have been discarded.
    requireNothingNewer(connection, subtasks);
    if (plan.bookmark() != null) {
      beginPositions(connection, plan.bookmark(), subtasks, epoch);
    }
    return new Result(epoch, discardAtCommit);
  }

  /**
   * Discards the transactions whose rows Flink will replay, except those that this job's previous
   * writer prepared. For each subtask it returns the first that it kept, and the next commit
   * discards those.
   *
   * <p>They are kept because a savepoint may hold them. When a task fails during {@code flink
   * stop}, Flink restarts its region from the last checkpoint, while other regions commit the
   * savepoint. That savepoint is then the only state that can be restored.
   */
  private List<TransactionId> discardReplayed(
      Connection connection, Set<Integer> subtasks, Fence.Epochs predecessors) throws SQLException {
    Predicate<TransactionId> replayed =
        id ->
            (subtasks.contains(id.subtask()) && id.beganAfter(checkpoint.orElse(0), newestEpoch))
                || isOfAbandonedJob(id);
    Predicate<TransactionId> ofPreviousWriter =
        id -> id.epoch() > plan.epochAtSubmission() && id.epoch() == predecessors.of(id.subtask());
    if (plan.bookmark() != null) {
      // An XA branch cannot be kept, because it locks the positions that the replay stores again.
      // It need not be kept either: with positions, the job can go on without the savepoint.
      new XaBranches(plan.sink()).rollBackIf(connection, replayed);
    }
    prepared.discardIf(connection, replayed.and(ofPreviousWriter.negate()));
    return TransactionId.lastOfEachSubtask(
        prepared.list(connection).stream().filter(replayed), TransactionId.ORDER.reversed());
  }

  /**
   * Say that job A took the restored savepoint 9, job B then ran from checkpoint 5 and was
   * cancelled, and this is job C. B's transactions follow checkpoint 5, so they seem to be part of
   * savepoint 9. Only their epoch, later than the savepoint and earlier than C, shows that they are
   * not. A subtask that a rescale added has no state to compare it with, so the others discard them
   * too.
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
   * Waits for the restored transactions, which after a rescale another task may still be
   * committing. The new epoch then comes after them in the binary log. So a replica that lacks them
   * also lacks the epoch, and the writer notices a failover to it.
   */
  private void awaitCommitted(Connection connection, List<TransactionId> restored)
      throws SQLException, InterruptedException {
    Deadline deadline = Deadline.fromNow(LONGEST_WAIT);
    for (TransactionId id : restored) {
      while (!id.isCommitted(markers.list(connection))) {
        if (!prepared.list(connection).contains(id)) {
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
      // The release that wrote this state kept no positions, so any in MySQL are from a later run.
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
   * A job without state counts its checkpoints from 1, so an earlier job's markers would seem newer
   * than those checkpoints. This replaces each with a marker that has the checkpoint id 0.
   */
  private void restartCheckpointIds(Connection connection, Set<Integer> subtasks, long epoch)
      throws SQLException {
    List<TransactionId> earlier = markers.list(connection);
    for (int subtask : subtasks) {
      if (earlier.stream().anyMatch(marker -> marker.subtask() == subtask)) {
        markers.mark(connection, new TransactionId(subtask, epoch, 0, 0));
        markers.forgetOlder(connection, subtask);
      }
    }
  }
}
