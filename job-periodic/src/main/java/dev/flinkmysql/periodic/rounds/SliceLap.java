package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the part of a table whose checksums a round compares: its <em>slice</em>, a range of the
 * primary key. Each slice starts where the last ended, and after the highest key the next starts at
 * the lowest again. One such trip through the table is a <em>lap</em>.
 *
 * <p>With 1,000 rows and {@code rounds} = 10, a slice is 100 rows, so each row is compared every 10
 * rounds. If 500 rows are then inserted at the low end, slices of 100 would reach the high keys
 * late. So a slice also extends at least to the key at which the slice of 10 rounds ago ended. That
 * keeps the promise however the table grows: no key waits longer than {@code rounds} rounds.
 */
final class SliceLap {

  /** Makes the chunks of one table. */
  interface Chunks {
    boolean hasRows(KeyRange range);

    /** Makes chunks of the range from its start, until it ends or they hold {@code maxRows}. */
    Covered cover(KeyRange range, long maxRows) throws InterruptedException;
  }

  /** The key up to which the chunks reach, or null for the end of the table, and their rows. */
  record Covered(@Nullable Key upTo, long rows) {}

  private record Reached(long lap, @Nullable Key upTo) {}

  private final int rounds;
  private final long leastRows;
  private final Deque<Reached> recentRounds = new ArrayDeque<>();
  private long lap = 1;
  private long rowsInLastLap;
  private long rowsInThisLap;
  private @Nullable Key next;

  /** Starts after a round that covered the whole table. */
  SliceLap(int rounds, long leastRows, long tableRows) {
    this.rounds = rounds;
    this.leastRows = leastRows;
    this.rowsInLastLap = tableRows;
    recentRounds.add(new Reached(0, null));
  }

  /** The key after which the next slice starts, or null between laps. */
  @Nullable Key next() {
    return next;
  }

  void coverNext(Chunks table) throws InterruptedException {
    long share = Math.max(leastRows, (rowsInLastLap + rounds - 1) / rounds);
    Covered slice = new Covered(next, 0);
    boolean atEnd = false;

    Reached old = recentRounds.size() == rounds ? recentRounds.remove() : null;
    if (old != null && old.lap() == lap - 1) {
      KeyRange due = new KeyRange(next, old.upTo());
      // Only MySQL can order two keys. If the range has no rows, this lap is already past its end,
      // or the rows were deleted, and the even share below covers it.
      if (due.upTo() == null || table.hasRows(due)) {
        slice = table.cover(due, Long.MAX_VALUE);
        atEnd = due.upTo() == null;
      }
    }
    if (!atEnd && slice.rows() < share) {
      Covered more = table.cover(KeyRange.above(slice.upTo()), share - slice.rows());
      slice = new Covered(more.upTo(), slice.rows() + more.rows());
    }

    next = slice.upTo();
    recentRounds.add(new Reached(lap, next));
    rowsInThisLap += slice.rows();
    if (next == null) {
      lap++;
      rowsInLastLap = rowsInThisLap;
      rowsInThisLap = 0;
    }
  }
}
