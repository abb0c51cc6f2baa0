package dev.flinkmysql.twopc.sink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The verdict at each step of the protocol. The state is that of subtask 0 at epoch 20 and
 * checkpoint 7. An id reads "subtask.epoch.sequence.afterCheckpoint".
 */
class ExpectationTest {
  private static final TransactionId FIRST = TransactionId.parse("0.20.5.6");

  /** Transactions 5 and 6, which begin at offset 100 of partition 0. */
  private static final Committable COMMITTABLE =
      new Committable(
          Protocol.Kind.WRITE_AHEAD,
          FIRST,
          2,
          RowCounts.ZERO,
          ids("0.20.4.5 1.21.3.5"),
          ids("0.15.8.5"),
          new TopicPositions("topic", Map.of(0, 100L)));

  enum Step {
    RESTORE(Expectation.atRestore(7, 21)),
    RESTORE_NEW_SUBTASK(Expectation.atRestore(7, Long.MAX_VALUE)),
    FIRST_START(Expectation.atFirstStart(10, Set.of(0, 2))),
    BOOKMARK(Expectation.atBookmark(bookmark(100, 100))),
    BOOKMARK_AT_ZERO(Expectation.atBookmark(bookmark(0, 0))),
    BOOKMARK_MOVES_BACK(Expectation.atBookmark(bookmark(100, 80))),
    BOOKMARK_SKIPS(Expectation.atBookmark(bookmark(100, 120))),
    NO_LONGER_PREPARED(Expectation.committed(FIRST)),
    WRITING(Expectation.whileWriting(FIRST)),
    DISCARD(Expectation.beforeDiscard(COMMITTABLE)),
    COMMIT_FIRST(Expectation.beforeCommit(COMMITTABLE, FIRST)),
    COMMIT_SECOND(Expectation.beforeCommit(COMMITTABLE, FIRST.plus(1))),
    FAILED_OWN(Expectation.afterFailedCommit(FIRST, 6)),
    FAILED_RESTORED(Expectation.afterFailedCommit(FIRST, 7));

    @SuppressWarnings("ImmutableEnumChecker") // An Expectation does not change after its factory.
    final Expectation expected;

    Step(Expectation expected) {
      this.expected = expected;
    }
  }

  @ParameterizedTest(name = "{0}: {6}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          # step              | epoch | forgotten | markers | position | verdict | case
          RESTORE             | 20 |  0 | 0.20.6.6 1.21.3.5 |     | LEVEL           | all is in the checkpoint
          RESTORE             | 30 |  0 | 0.20.6.6          |     | LEVEL           | a later run has committed nothing
          RESTORE             | 20 |  0 | 0.20.7.7          |     | AHEAD           | a commit after the checkpoint
          RESTORE             | 20 |  0 | 1.21.9.7          |     | AHEAD           | also by another subtask
          RESTORE             | 22 |  0 | 0.22.1.5          |     | AHEAD           | a later run from an older checkpoint
          RESTORE             | 22 | 22 | 0.23.1.0          |     | FORGOTTEN       | forgotten comes before ahead
          RESTORE             | 20 | 21 |                   |     | LEVEL           | the state is as new as the call
          RESTORE_NEW_SUBTASK | 30 | 30 | 0.30.1.6          |     | LEVEL           | epochs say nothing without state
          RESTORE_NEW_SUBTASK | 20 |  0 | 0.20.7.7          |     | AHEAD           | the checkpoint's id does
          FIRST_START         | 10 | 10 |                   |     | LEVEL           | nothing is committed
          FIRST_START         | 10 |  0 | 1.10.1.0          |     | ALREADY_WRITTEN | an earlier job has committed
          FIRST_START         | 11 |  0 | 2.11.1.0          |     | ALREADY_WRITTEN | a subtask of this task has
          FIRST_START         |  0 |  0 | 1.11.1.0          |     | LEVEL           | another task of a batch job has
          BOOKMARK            | 20 |  0 |                   | 100 | LEVEL           | the position is unchanged
          BOOKMARK            | 20 |  0 |                   | 150 | LEVEL           | a higher one is left to the committer
          BOOKMARK            | 20 |  0 |                   |  99 | BEHIND          | the position is lower
          BOOKMARK_AT_ZERO    | 20 |  0 |                   |     | BEHIND          | the position is gone
          BOOKMARK_MOVES_BACK | 20 |  0 |                   |  80 | LEVEL           | another writer has moved it back
          BOOKMARK_MOVES_BACK | 20 |  0 |                   |  79 | BEHIND          | it is before the start
          BOOKMARK_SKIPS      | 20 |  0 |                   | 100 | LEVEL           | the start is not stored yet
          NO_LONGER_PREPARED  | 20 |  0 | 0.20.5.6          |     | LEVEL           | it has its marker
          NO_LONGER_PREPARED  | 30 |  0 | 0.30.1.7          |     | LEVEL           | a later marker stands for it
          NO_LONGER_PREPARED  | 20 |  0 | 0.20.4.5 1.21.9.6 |     | BEHIND          | it has no marker
          WRITING             | 20 | 15 |                   |     | LEVEL           | the epoch is the writer's
          WRITING             | 21 |  0 |                   |     | TAKEN_OVER      | the epoch is higher
          WRITING             | 21 | 21 |                   |     | FORGOTTEN       | forgotten comes before taken over
          WRITING             | 19 |  0 |                   |     | BEHIND          | the epoch is lower
          DISCARD             | 20 |  0 | 0.15.7.4 1.15.9.5 |     | LEVEL           | only other transactions are committed
          DISCARD             | 20 |  0 | 0.20.5.6          |     | LEVEL           | the committable itself is
          DISCARD             | 20 |  0 | 0.15.8.5          |     | AHEAD           | the first replayed transaction is
          DISCARD             | 20 |  0 | 0.15.9.5          |     | AHEAD           | a later replayed transaction is
          COMMIT_FIRST        | 20 |  0 | 0.20.4.5 1.21.3.5 | 100 | LEVEL           | it is next
          COMMIT_FIRST        | 30 |  0 | 0.20.4.5 1.31.1.7 |     | LEVEL           | a restore has raised the epochs
          COMMIT_FIRST        | 20 |  0 | 0.20.6.6 1.21.3.5 | 200 | LEVEL           | it is committed already
          COMMIT_FIRST        | 20 |  0 | 0.20.4.5 1.21.3.5 | 101 | AHEAD           | another run has written its messages
          COMMIT_FIRST        | 30 |  0 | 0.30.1.5          | 100 | AHEAD           | a later writer has committed
          COMMIT_FIRST        | 20 |  0 | 0.20.3.5 1.21.3.5 |  90 | BEHIND          | the commit before it is missing
          COMMIT_FIRST        | 20 |  0 | 0.20.4.5 1.21.2.5 | 101 | BEHIND          | another subtask's commit is missing
          COMMIT_SECOND       | 20 |  0 | 0.20.5.6 1.21.3.5 | 150 | LEVEL           | the first has moved the position
          COMMIT_SECOND       | 20 |  0 | 0.20.4.5 1.21.3.5 | 100 | BEHIND          | the first is missing
          FAILED_OWN          | 20 |  0 |                   |     | LEVEL           | the failure has another cause
          FAILED_OWN          | 19 |  0 |                   |     | LEVEL           | the commit's own message stays
          FAILED_OWN          | 21 |  0 |                   |     | TAKEN_OVER      | another run has discarded it
          FAILED_RESTORED     | 21 |  0 |                   |     | LEVEL           | this job has raised the epoch
          FAILED_RESTORED     | 21 | 21 |                   |     | FORGOTTEN       | a call of forget has discarded it
          """)
  void verdict(
      Step step,
      long epoch,
      long forgottenBefore,
      String markers,
      Long position,
      Expectation.Verdict verdict,
      String description) {
    Expectation.Stored stored =
        new Expectation.Stored(
            new Fence.Epochs(Map.of(0, epoch, 1, 99L), forgottenBefore),
            markers == null ? List.of() : ids(markers),
            // As in the job, positions are read only if the expectation names a topic.
            position == null || step.expected.topicId() == null ? Map.of() : Map.of(0, position));

    assertThat(step.expected.compareWith(stored)).as(description).isEqualTo(verdict);
  }

  private static List<TransactionId> ids(String text) {
    return Stream.of(text.split(" ")).map(TransactionId::parse).toList();
  }

  private static Bookmark bookmark(long stored, long start) {
    return new Bookmark(
        new TopicPositions("topic", Map.of(0, start)), Map.of(0, stored), null, false, null);
  }
}
