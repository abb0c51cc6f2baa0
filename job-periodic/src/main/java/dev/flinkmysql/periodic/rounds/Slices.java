package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.periodic.keys.Key;
import dev.flinkmysql.periodic.keys.KeyRange;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Walks round a table's keys in laps, one slice a round, so that no key goes unchecked for more
 * than {@code rounds} rounds however the table grows. A slice is an even share of the rows. It is
 * stretched when that would not reach as far as the lap before had come {@code rounds} rounds ago.
 */
final class Slices {

  /** The table, as far as slicing needs it. */
  interface Cutter {
    boolean hasRows(KeyRange range) throws SQLException;

    /** Makes chunks of the range from its start, until it ends or they hold {@code maxRows}. */
    Covered cover(KeyRange range, long maxRows) throws SQLException, InterruptedException;
  }

  /** How far chunks reached (null: past the last key), and the rows in them. */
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
  Slices(int rounds, long leastRows, long tableRows) {
    this.rounds = rounds;
    this.leastRows = leastRows;
    this.rowsInLastLap = tableRows;
    recentRounds.add(new Reached(0, null));
  }

  /** The key after which the next slice starts, or null between laps. */
  @Nullable Key next() {
    return next;
  }

  void coverNext(Cutter table) throws SQLException, InterruptedException {
    long share = Math.max(leastRows, (rowsInLastLap + rounds - 1) / rounds);
    Covered slice = new Covered(next, 0);
    boolean atEnd = false;

    Reached old = recentRounds.size() == rounds ? recentRounds.remove() : null;
    if (old != null && old.lap() == lap - 1) {
      KeyRange due = new KeyRange(next, old.upTo());
      // With no rows it may lie behind us. If it does not, the share below passes over it.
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
