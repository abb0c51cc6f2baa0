package dev.flinkmysql.twopc.sink;

import java.util.Comparator;
import java.util.stream.Stream;

/**
 * Names one XA branch or one staged batch of a sink.
 *
 * @param epoch which start of a writer. Each start gets a higher one than all starts before it.
 * @param sequence counts that writer's transactions, which commit in this order
 * @param afterCheckpoint the last checkpoint that the writer had passed when it began, or 0
 */
public record TransactionId(int subtask, long epoch, long sequence, long afterCheckpoint) {
  static final Comparator<TransactionId> ORDER =
      Comparator.comparingLong(TransactionId::epoch).thenComparingLong(TransactionId::sequence);

  TransactionId plus(long transactions) {
    return new TransactionId(subtask, epoch, sequence + transactions, afterCheckpoint);
  }

  static TransactionId parse(String text) {
    long[] parts = Stream.of(text.split("\\.")).mapToLong(Long::parseLong).toArray();
    return new TransactionId((int) parts[0], parts[1], parts[2], parts[3]);
  }

  /** Stored in XA ids. */
  @Override
  public String toString() {
    return subtask + "." + epoch + "." + sequence + "." + afterCheckpoint;
  }
}
