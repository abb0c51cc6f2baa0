package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.periodic.keys.Key;
import dev.flinkmysql.periodic.keys.KeyRange;
import dev.flinkmysql.periodic.rounds.RoundWork.Scan;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Divides each table's whole key space into a round's chunks. The first round covers every row.
 * Later ones cover one slice of a table that has a cursor, and use the cursor on either side of it.
 */
final class Planner {

  /** Takes the chunks, in key order. */
  interface Output {
    void add(int table, KeyRange range, long changedSince)
        throws SQLException, InterruptedException;
  }

  private final Session source;
  private final List<Scan> scans;
  private final Schedule schedule;
  private final List<Slices> slices = new ArrayList<>();
  private long lastRoundStart;

  Planner(Session source, List<Scan> scans, Schedule schedule) {
    this.source = source;
    this.scans = scans;
    this.schedule = schedule;
  }

  /** Whether the next round is the first. */
  boolean coversEverything() {
    return slices.isEmpty();
  }

  void plan(Position from, Output out) throws SQLException, InterruptedException {
    boolean first = coversEverything();
    long since = Math.max(0, lastRoundStart - schedule.cursorOverlap().toSeconds());
    for (int table = 0; table < scans.size(); table++) {
      Chunks chunks = new Chunks(table, out);
      if (first) {
        KeyRange rest = KeyRange.above(table == from.table() ? from.after() : null);
        long rows = table < from.table() ? 0 : chunks.cover(rest, Long.MAX_VALUE).rows();
        slices.add(new Slices(schedule.reconcileRounds(), schedule.chunkRows(), rows));
      } else if (scans.get(table).hasCursor()) {
        Slices lap = slices.get(table);
        if (lap.next() != null) {
          out.add(table, new KeyRange(null, lap.next()), since);
        }
        lap.coverNext(chunks);
        if (lap.next() != null) {
          out.add(table, KeyRange.above(lap.next()), since);
        }
      } else {
        chunks.cover(KeyRange.above(null), Long.MAX_VALUE);
      }
    }
    lastRoundStart = from.startedAt();
  }

  /** MySQL finds each bound by walking the key's index, so sparse keys give full chunks too. */
  private final class Chunks implements Slices.Cutter {
    private final int table;
    private final Scan scan;
    private final Output out;

    Chunks(int table, Output out) {
      this.table = table;
      this.scan = scans.get(table);
      this.out = out;
    }

    @Override
    public boolean hasRows(KeyRange range) throws SQLException {
      return nth(range, 1).isPresent();
    }

    @Override
    public Slices.Covered cover(KeyRange range, long maxRows)
        throws SQLException, InterruptedException {
      Key after = range.after();
      for (long rows = 0; rows < maxRows; ) {
        KeyRange rest = new KeyRange(after, range.upTo());
        long size = Math.min(schedule.chunkRows(), maxRows - rows);
        Optional<Key> bound = nth(rest, size);
        if (bound.isEmpty()) {
          out.add(table, rest, Chunk.EVERY_ROW);
          return new Slices.Covered(range.upTo(), rows + count(rest));
        }
        out.add(table, new KeyRange(after, bound.get()), Chunk.EVERY_ROW);
        after = bound.get();
        rows += size;
      }
      return new Slices.Covered(after, maxRows);
    }

    private Optional<Key> nth(KeyRange range, long n) throws SQLException {
      return source.call(connection -> scan.key().nth(connection, scan.table(), range, n));
    }

    private long count(KeyRange range) throws SQLException {
      String sql =
          "SELECT COUNT(*) FROM " + scan.table().sql() + " WHERE " + scan.key().within(range);
      return source.call(connection -> Sql.query(connection, sql, row -> row.getLong(1))).get(0);
    }
  }
}
