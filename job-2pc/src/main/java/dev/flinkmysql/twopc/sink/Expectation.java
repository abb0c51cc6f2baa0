package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a writer or a committer expects to find in MySQL, given its state. Each factory describes
 * one step of the protocol, and {@link #compareWith} decides for all of them whether the job may go
 * on. Nothing in this class reads or writes MySQL.
 */
final class Expectation {
  /** How MySQL stands to the job's state. Every verdict except {@code LEVEL} stops the job. */
  enum Verdict {
    LEVEL,
    /** {@link MySqlSink#forget} was called after this state was made. */
    FORGOTTEN,
    /** A newer writer has raised the subtask's epoch. */
    TAKEN_OVER,
    /** MySQL has committed rows that the job would write again. */
    AHEAD,
    /** MySQL has committed rows, and the job has no state that says which. */
    ALREADY_WRITTEN,
    /** MySQL lacks something that the job has already written. */
    BEHIND
  }

  /** What the bookkeeping tables hold. The positions are those in {@link #topicId}. */
  record Stored(Fence.Epochs epochs, List<TransactionId> markers, Map<Integer, Long> positions) {}

  // The initial values accept anything. A factory sets only the fields that its step checks.
  private long stateEpoch = Long.MAX_VALUE;
  private int subtask;
  private long minEpoch;
  private long maxEpoch = Long.MAX_VALUE;
  private boolean hasState = true;
  private Predicate<TransactionId> mustNotBeCommitted = id -> false;
  private final List<TransactionId> mustBeCommitted = new ArrayList<>();
  private @Nullable String topicId;
  private final Map<Integer, Long> minPositions = new HashMap<>();
  private final Map<Integer, Long> maxPositions = new HashMap<>();

  /** Once this transaction is committed, it has itself moved the positions past the maximum. */
  private @Nullable TransactionId toCommit;

  private Expectation() {}

  /**
   * The order matters. To forget a sink raises its epochs and deletes its markers, and a takeover
   * leads to newer markers, so each verdict would also pass for one of those below it.
   */
  Verdict compareWith(Stored stored) {
    long epoch = stored.epochs().of(subtask);
    if (stateEpoch < stored.epochs().forgottenBefore()) {
      return Verdict.FORGOTTEN;
    }
    if (epoch > maxEpoch) {
      return Verdict.TAKEN_OVER;
    }
    if (stored.markers().stream().anyMatch(mustNotBeCommitted)) {
      return hasState ? Verdict.AHEAD : Verdict.ALREADY_WRITTEN;
    }
    Map<Integer, Long> positions = stored.positions();
    if (epoch < minEpoch
        || !mustBeCommitted.stream().allMatch(id -> id.isCommitted(stored.markers()))
        || minPositions.entrySet().stream()
            .anyMatch(min -> positions.getOrDefault(min.getKey(), -1L) < min.getValue())) {
      return Verdict.BEHIND;
    }
    if (toCommit != null
        && !toCommit.isCommitted(stored.markers())
        && maxPositions.entrySet().stream()
            .anyMatch(max -> positions.getOrDefault(max.getKey(), 0L) > max.getValue())) {
      return Verdict.AHEAD;
    }
    return Verdict.LEVEL;
  }

  /** The topic whose positions are compared, or null if none are. */
  @Nullable String topicId() {
    return topicId;
  }

  /** A writer restores a checkpoint. Nothing that began after that checkpoint may be committed. */
  static Expectation atRestore(long checkpoint, long newestEpoch) {
    Expectation expected = new Expectation();
    expected.stateEpoch = newestEpoch;
    expected.mustNotBeCommitted = id -> id.beganAfter(checkpoint, newestEpoch);
    return expected;
  }

  /**
   * A writer starts with neither state nor positions. Only other subtasks of the same job may have
   * committed, because in batch mode one subtask can finish before the next one starts.
   */
  static Expectation atFirstStart(long epochAtSubmission, Set<Integer> subtasks) {
    Expectation expected = new Expectation();
    expected.hasState = false;
    expected.mustNotBeCommitted =
        id -> id.epoch() <= epochAtSubmission || subtasks.contains(id.subtask());
    return expected;
  }

  /**
   * A writer starts at a bookmark, so MySQL must still hold the positions in it. A position that
   * another writer of this job has already moved back to the bookmark's start is not lost.
   */
  static Expectation atBookmark(Bookmark bookmark) {
    Expectation expected = new Expectation();
    Map<Integer, Long> start = bookmark.start().next();
    expected.topicId = bookmark.start().topicId();
    expected.minPositions.putAll(bookmark.stored());
    expected.minPositions.replaceAll(
        (partition, stored) -> Math.min(stored, start.getOrDefault(partition, stored)));
    return expected;
  }

  /** A transaction of the restored checkpoint is no longer prepared, so it must be committed. */
  static Expectation committed(TransactionId id) {
    Expectation expected = new Expectation();
    expected.mustBeCommitted.add(id);
    return expected;
  }

  /** A writer is running. Its subtask must have the epoch that the writer gave it. */
  static Expectation whileWriting(TransactionId next) {
    Expectation expected = new Expectation();
    expected.stateEpoch = next.epoch();
    expected.subtask = next.subtask();
    expected.minEpoch = next.epoch();
    expected.maxEpoch = next.epoch();
    return expected;
  }

  /** The committable holds the records of its replayed transactions, so none may be committed. */
  static Expectation beforeDiscard(Committable committable) {
    Expectation expected = new Expectation();
    expected.mustNotBeCommitted = committable::replays;
    return expected;
  }

  /**
   * A committer is about to commit one of the committable's transactions. MySQL must hold all that
   * comes before it, and nothing that a later writer has committed in its place.
   */
  static Expectation beforeCommit(Committable committable, TransactionId id) {
    Expectation expected = new Expectation();
    expected.toCommit = id;
    expected.mustNotBeCommitted =
        marker -> marker.subtask() == id.subtask() && marker.epoch() > id.epoch();
    expected.mustBeCommitted.addAll(committable.after());
    if (!id.equals(committable.first())) {
      expected.mustBeCommitted.add(id.plus(-1));
    } else if (committable.firstOffsets() != null) {
      // The previous run may have committed more after this run read its bookmark.
      expected.topicId = committable.firstOffsets().topicId();
      expected.maxPositions.putAll(committable.firstOffsets().next());
    }
    return expected;
  }

  /**
   * A commit has stopped the job, and the cause may be another run that has discarded the
   * transaction. For a restored transaction a higher epoch proves nothing, because this job's own
   * writer raises the epoch too.
   */
  static Expectation afterFailedCommit(TransactionId id, long restoredCheckpoint) {
    Expectation expected = new Expectation();
    expected.stateEpoch = id.epoch();
    if (id.afterCheckpoint() >= restoredCheckpoint) {
      expected.subtask = id.subtask();
      expected.maxEpoch = id.epoch();
    }
    return expected;
  }
}
