package dev.flinkmysql.twopc.sink;

import org.apache.flink.annotation.Internal;

/** How many records became rows or changes, and how many dead letters. */
@Internal
public record Tally(long rows, long deadLetters) {
  public static final Tally NOTHING = new Tally(0, 0);

  public Tally plus(Tally more) {
    return new Tally(rows + more.rows, deadLetters + more.deadLetters);
  }

  public long records() {
    return rows + deadLetters;
  }
}
