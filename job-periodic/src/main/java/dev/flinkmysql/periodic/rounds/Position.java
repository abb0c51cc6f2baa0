package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.periodic.keys.Key;
import org.jspecify.annotations.Nullable;

/**
 * All that a checkpoint holds: the place from which a round would go on. Everything before it has
 * passed the sink by the time the checkpoint completes.
 *
 * @param submission identifies one start of the job, through all its failovers
 * @param roundsDone since that start
 * @param startedAt the source's Unix time when the round first began, or 0 if it has not
 */
record Position(
    String submission,
    long round,
    long roundsDone,
    long startedAt,
    int table,
    @Nullable Key after) {

  static Position beforeRound(String submission, long round, long roundsDone) {
    return new Position(submission, round, roundsDone, 0, 0, null);
  }

  Position at(long roundStartedAt, int tableIndex, @Nullable Key key) {
    return new Position(submission, round, roundsDone, roundStartedAt, tableIndex, key);
  }

  Position nextRound() {
    return beforeRound(submission, round + 1, roundsDone + 1);
  }

  /**
   * Tables may have been dropped, added or changed while no job ran. So a new start takes the
   * interrupted round from its beginning, and the checksums skip what is already there.
   */
  Position restoredBy(String newSubmission) {
    return submission.equals(newSubmission) ? this : beforeRound(newSubmission, round, 0);
  }
}
