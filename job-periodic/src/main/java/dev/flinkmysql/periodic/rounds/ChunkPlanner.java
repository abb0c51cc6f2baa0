package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.TablePair;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;

/**
 * Divides a table's whole key space into a round's chunks. The chunks cover every row of a table
 * that is new or was altered, and of a table that has no cursor. Otherwise they cover one slice,
 * and on either side of that slice only the rows that the cursor shows as changed.
 */
final class ChunkPlanner {

  /** Takes the chunks in key order, each with the number of its rows as far as that is known. */
  interface Output {
    void add(KeyRange range, long changedSince, long rows) throws InterruptedException;
  }

  private final Endpoint source;
  private final Schedule schedule;
  private final Map<TablePair, SliceLap> slices = new HashMap<>();

  /** When this attempt and the one before it began, in Unix time by the source's clock. */
  private long start;

  private long previousStart;

  ChunkPlanner(Endpoint source, Schedule schedule) {
    this.source = source;
    this.schedule = schedule;
  }

  boolean coversEveryRow(TablePair tables) {
    return tables.source().cursor() == null || !slices.containsKey(tables);
  }

  /** Any table that is not in this attempt misses a round, so it counts as new if it comes back. */
  void beginAttempt(Collection<TablePair> tables) {
    slices.keySet().retainAll(new HashSet<>(tables));
    previousStart = start;
    start = source.call(c -> Sql.query(c, "SELECT UNIX_TIMESTAMP()", row -> row.getLong(1))).get(0);
  }

  /** For a table that has failed in this attempt. The next attempt compares all its rows. */
  void forget(TablePair tables) {
    slices.remove(tables);
  }

  void plan(TablePair tables, Output out) throws InterruptedException {
    TableKey key = tables.source().key();
    if (key == null) {
      out.add(KeyRange.above(null), Chunk.EVERY_ROW, 0);
      return;
    }
    TableChunks chunks = new TableChunks(tables.source().name().sql(), key, out);
    SliceLap lap = slices.get(tables);
    if (lap == null || tables.source().cursor() == null) {
      long rows = chunks.cover(KeyRange.above(null), Long.MAX_VALUE).rows();
      slices.put(tables, new SliceLap(schedule.reconcileRounds(), schedule.chunkRows(), rows));
      return;
    }
    long since = Math.max(0, previousStart - schedule.cursorOverlap().toSeconds());
    if (lap.next() != null) {
      out.add(new KeyRange(null, lap.next()), since, 0);
    }
    lap.coverNext(chunks);
    if (lap.next() != null) {
      out.add(KeyRange.above(lap.next()), since, 0);
    }
  }

  /**
   * MySQL finds each bound by walking the key's index, so sparse keys give full chunks too. Rows
   * that source.where leaves out count here, which bounds the work of every query.
   */
  private final class TableChunks implements SliceLap.Chunks {
    private final String table;
    private final TableKey key;
    private final Output out;

    TableChunks(String table, TableKey key, Output out) {
      this.table = table;
      this.key = key;
      this.out = out;
    }

    @Override
    public boolean hasRows(KeyRange range) {
      return nth(range, 1).isPresent();
    }

    @Override
    public SliceLap.Covered cover(KeyRange range, long maxRows) throws InterruptedException {
      Key after = range.after();
      for (long rows = 0; rows < maxRows; ) {
        KeyRange rest = new KeyRange(after, range.upTo());
        long size = Math.min(schedule.chunkRows(), maxRows - rows);
        Optional<Key> bound = nth(rest, size);
        if (bound.isEmpty()) {
          long last = count(rest);
          out.add(rest, Chunk.EVERY_ROW, last);
          return new SliceLap.Covered(range.upTo(), rows + last);
        }
        out.add(new KeyRange(after, bound.get()), Chunk.EVERY_ROW, size);
        after = bound.get();
        rows += size;
      }
      return new SliceLap.Covered(after, maxRows);
    }

    private Optional<Key> nth(KeyRange range, long n) {
      return source.call(connection -> key.nth(connection, table, range, n));
    }

    private long count(KeyRange range) {
      String sql = "SELECT COUNT(*) FROM " + table + " WHERE " + key.within(range);
      return source.call(connection -> Sql.query(connection, sql, row -> row.getLong(1))).get(0);
    }
  }
}
