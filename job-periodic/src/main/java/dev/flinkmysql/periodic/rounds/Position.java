package dev.flinkmysql.periodic.rounds;

/**
 * All that a checkpoint holds: the round that is under way, or that comes next. After a failure,
 * that round is read again from its start.
 *
 * @param submission identifies one start of the job, through all its failovers
 * @param roundsDone the number of rounds that were completed since that start
 * @param watermark the watermark that a restore must send again, or 0 if there is none
 * @param attempt the newest attempt. Windows may hold records with that timestamp, so it must never
 *     be used again.
 */
record Position(String submission, long round, long roundsDone, long watermark, long attempt) {

  Position withAttempt(long newAttempt) {
    return new Position(submission, round, roundsDone, watermark, newAttempt);
  }

  Position nextRound(long newWatermark) {
    return new Position(submission, round + 1, roundsDone + 1, newWatermark, attempt);
  }

  /** A new start of the job counts its rounds from 0, and does not end an earlier start's round. */
  Position restoredBy(String newSubmission) {
    return submission.equals(newSubmission)
        ? this
        : new Position(newSubmission, round, 0, 0, attempt);
  }
}
