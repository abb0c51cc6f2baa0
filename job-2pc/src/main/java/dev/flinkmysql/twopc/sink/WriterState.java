package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.util.List;

/**
 * A writer's part of a checkpoint. Checkpoint ids alone cannot order two runs, because a job that
 * restores checkpoint 5 takes a checkpoint 6 of its own.
 *
 * @param newestEpoch the sink's highest epoch at the checkpoint. A higher one started later.
 * @param prepared the transactions that MySQL must hold once the checkpoint is committed
 * @param format1 whether it is from a release that kept no positions in MySQL
 */
record WriterState(long newestEpoch, List<TransactionId> prepared, boolean format1) {}
