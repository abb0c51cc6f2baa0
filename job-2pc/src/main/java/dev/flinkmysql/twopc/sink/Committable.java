package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one writer prepared for one checkpoint: consecutive staged batches, or one XA branch. A
 * writer that got no record sends one too, so that {@code after} is checked at every checkpoint and
 * at every restore.
 *
 * @param after transactions that MySQL must have committed before these
 * @param replayed for each subtask, the first of the transactions that the writer kept at its
 *     restart. The committer discards them, because this checkpoint holds their records again.
 * @param firstOffsets the offset of each partition's first message, if the sink keeps positions
 */
record Committable(
    Protocol.Kind protocol,
    TransactionId first,
    int transactions,
    RowCounts counts,
    List<TransactionId> after,
    List<TransactionId> replayed,
    @Nullable TopicPositions firstOffsets) {

  TransactionId last() {
    return first.plus(transactions - 1);
  }

  /** How many of the transactions are left, this one included. */
  int countFrom(TransactionId id) {
    return Math.toIntExact(last().sequence() - id.sequence() + 1);
  }

  boolean replays(TransactionId id) {
    return replayed.stream().anyMatch(id::isFrom);
  }
}
