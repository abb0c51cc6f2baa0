package dev.flinkmysql.twopc.bookkeeping;

import java.io.Serializable;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * Names one staged batch or one XA branch of a sink.
 *
 * @param epoch identifies one start of a writer. Each start gets a higher one than all before it.
 * @param sequence counts that writer's transactions from 1. They commit in this order.
 * @param afterCheckpoint the last checkpoint that the writer had passed when it began, or 0
 */
@Internal
public record TransactionId(int subtask, long epoch, long sequence, long afterCheckpoint)
    implements Serializable {
  public static final Comparator<TransactionId> ORDER =
      Comparator.comparingLong(TransactionId::epoch).thenComparingLong(TransactionId::sequence);

  public TransactionId plus(long transactions) {
    return new TransactionId(subtask, epoch, sequence + transactions, afterCheckpoint);
  }

  /** Whether it is {@code first}, or a later transaction of the same writer. */
  public boolean isFrom(TransactionId first) {
    return subtask == first.subtask && epoch == first.epoch && sequence >= first.sequence;
  }

  /** Whether it began after a checkpoint, at which the sink's newest epoch was the given one. */
  public boolean beganAfter(long checkpoint, long newestEpoch) {
    return afterCheckpoint >= checkpoint || epoch > newestEpoch;
  }

  /** A subtask commits in order, so a marker also covers all transactions before it. */
  public boolean isCommitted(Collection<TransactionId> markers) {
    return markers.stream().anyMatch(m -> m.subtask == subtask && ORDER.compare(m, this) >= 0);
  }

  /** One id for each subtask: its last in the given order. */
  public static List<TransactionId> lastOfEachSubtask(
      Stream<TransactionId> ids, Comparator<TransactionId> order) {
    return List.copyOf(
        ids.collect(Collectors.toMap(TransactionId::subtask, id -> id, BinaryOperator.maxBy(order)))
            .values());
  }

  public static TransactionId parse(String text) {
    long[] parts = Stream.of(text.split("\\.")).mapToLong(Long::parseLong).toArray();
    return new TransactionId((int) parts[0], parts[1], parts[2], parts[3]);
  }

  /** Stored in XA ids and in checkpoints. */
  @Override
  public String toString() {
    return subtask + "." + epoch + "." + sequence + "." + afterCheckpoint;
  }
}
