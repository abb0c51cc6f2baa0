package dev.flinkmysql.twopc.sink;

import org.apache.flink.annotation.Internal;

/** How many records became rows or changes, and how many dead letters. */
@Internal
public record RowCounts(long rows, long deadLetters) {
  public static final RowCounts ZERO = new RowCounts(0, 0);

  public RowCounts plus(RowCounts more) {
    return new RowCounts(rows + more.rows, deadLetters + more.deadLetters);
  }

  public long records() {
    return rows + deadLetters;
  }
}
