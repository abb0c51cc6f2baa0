package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.Layout;
import dev.flinkmysql.periodic.tables.SourceTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares one table, range by range and on several threads, and gathers what it finds. */
final class TableVerifier {
  private static final int KEYS_SHOWN = 5;

  /** Gives a replica that is a moment behind the time to catch up before the second reading. */
  private static final long SECOND_READING_AFTER_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** The most groups of keys that wait for their second reading. */
  private static final int GROUPS_HELD = 100;

  /** The most hashes held from a table with no key. A larger one is read in several passes. */
  private static final int HASHES_AT_ONCE = 100_000;

  /** The rows of one kind of difference, with some keys of the first ranges that have any. */
  private static final class Finding {
    long rows;
    final TreeMap<Integer, List<Key>> keysByRange = new TreeMap<>();
  }

  /** Keys that differed at a first reading, and when they may be read again. */
  private record DifferingKeys(int range, List<Key> keys, long notBeforeNanos) {}

  /** A key could hold an excluded value, so none is printed if one of these layouts has changed. */
  final List<Layout> assumed;

  private final Queue<DifferingKeys> unconfirmed = new ConcurrentLinkedQueue<>();
  private final ColumnComparison columns;
  private final boolean extraRowsCount;
  private final Finding missing = new Finding();
  private final Finding extra = new Finding();
  private final Finding different = new Finding();
  private final AtomicLong rows = new AtomicLong();

  /** Without {@code extraRowsCount}, rows that only the target has leave the tables equal. */
  TableVerifier(ColumnComparison columns, boolean extraRowsCount, List<Layout> assumed) {
    this.assumed = assumed;
    this.columns = columns;
    this.extraRowsCount = extraRowsCount;
  }

  SourceTable source() {
    return columns.source();
  }

  /**
   * Null if rows can only be counted, as the source has no key or the target lacks a part of it.
   */
  @Nullable TableKey key() {
    TableKey key = source().key();
    return key == null || columns.shared().isEmpty() || columns.shared().containsAll(key.columns())
        ? key
        : null;
  }

  void requireSelect(Connection connection) throws SQLException {
    List<String> shared = Column.names(columns.shared());
    String target = columns.targetName().sql();
    try {
      if (!shared.isEmpty()) {
        Privilege.prepare(connection, "SELECT " + Sql.quote(shared) + " FROM " + target);
      }
    } catch (SQLException e) {
      if (Privilege.isDenied(e)) {
        throw Privilege.lacking(connection, "SELECT", target);
      }
      throw e;
    }
  }

  /**
   * The first reading of a range. Returns the source's rows in it.
   *
   * @param number the position of the range in the table, counted from 0
   */
  long compare(Endpoints endpoints, KeyRange range, int number) {
    TableKey key = key();
    HashedRows source = columns.sourceRows(endpoints);
    HashedRows target = columns.targetRows(endpoints);
    long sourceRows;
    if (columns.shared().isEmpty()) {
      sourceRows = count(source.server(), source.from(), key == null ? "TRUE" : key.within(range));
      add(missing, sourceRows, number, List.of());
    } else if (key == null) {
      sourceRows = compareWithoutKey(source, target);
    } else {
      sourceRows =
          new RangeComparison(key, source, target)
              .run(range, found -> keepForSecondReading(endpoints, number, found));
    }
    if (number == 0 && !columns.shared().isEmpty()) {
      long inNoRange = count(target.server(), columns.targetName().sql(), columns.keyIsNull());
      add(extra, inNoRange, number, List.of());
    }
    rows.addAndGet(sourceRows);
    return sourceRows;
  }

  private static long count(Endpoint server, String from, String where) {
    String sql = "SELECT COUNT(*) FROM %s WHERE %s".formatted(from, where);
    return server.call(c -> Sql.query(c, sql, row -> row.getLong(1))).get(0);
  }

  private void keepForSecondReading(
      Endpoints endpoints, int range, RangeComparison.Differences found) {
    List<Key> keys =
        Stream.of(found.missing(), found.extra(), found.different()).flatMap(List::stream).toList();
    for (List<Key> some : TableKey.inGroups(keys)) {
      unconfirmed.add(
          new DifferingKeys(range, some, System.nanoTime() + SECOND_READING_AFTER_NANOS));
      readAgain(endpoints, GROUPS_HELD);
    }
  }

  /**
   * Reports a row only if it differs in two readings, because one reading may fall between a write
   * and its copy.
   *
   * @param leave how many groups of keys may stay in memory, to be read later
   */
  void readAgain(Endpoints endpoints, int leave) {
    for (DifferingKeys first;
        unconfirmed.size() > leave && (first = unconfirmed.poll()) != null; ) {
      waitUntil(first.notBeforeNanos());
      TableKey key = Objects.requireNonNull(key());
      RangeComparison.Differences second =
          new RangeComparison(key, columns.sourceRows(endpoints), columns.targetRows(endpoints))
              .rowsWhere(key.among(first.keys()));
      Set<Key> asked = Set.copyOf(first.keys());
      confirm(missing, first.range(), second.missing(), asked);
      confirm(extra, first.range(), second.extra(), asked);
      confirm(different, first.range(), second.different(), asked);
    }
  }

  private static void waitUntil(long nanoTime) {
    try {
      TimeUnit.NANOSECONDS.sleep(nanoTime - System.nanoTime());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  synchronized boolean equal() {
    return columns.differences().isEmpty()
        && missing.rows + different.rows + (extraRowsCount ? extra.rows : 0) == 0;
  }

  synchronized List<String> report() {
    List<String> lines = new ArrayList<>();
    lines.add(
        String.format(
            Locale.ROOT,
            "%s: %s. %,d rows, %,d missing, %,d extra, %,d different",
            columns.targetName(),
            equal() ? "equal" : "NOT equal",
            rows.get(),
            missing.rows,
            extra.rows,
            different.rows));
    showKeys(lines, "missing", missing);
    showKeys(lines, "extra", extra);
    showKeys(lines, "different", different);
    Stream.concat(columns.differences().stream(), columns.notes().stream())
        .forEach(line -> lines.add("  " + line));
    return lines;
  }

  /** With no key, a changed row is one missing and one extra. Returns the source's rows. */
  private long compareWithoutKey(HashedRows source, HashedRows target) {
    HashedRows.Checksum wanted = source.server().call(source::checksum);
    HashedRows.Checksum held = target.server().call(target::checksum);
    long passes =
        wanted.equals(held) ? 0 : 1 + Math.max(wanted.rows(), held.rows()) / HASHES_AT_ONCE;
    for (long pass = 0; pass < passes; pass++) {
      Map<String, Long> first = surplus(source, target, pass, passes);
      if (first.isEmpty()) {
        continue;
      }
      waitUntil(System.nanoTime() + SECOND_READING_AFTER_NANOS);
      Map<String, Long> second = surplus(source, target, pass, passes);
      second.keySet().retainAll(first.keySet());
      second
          .values()
          .forEach(count -> add(count > 0 ? missing : extra, Math.abs(count), 0, List.of()));
    }
    return wanted.rows();
  }

  /** By how many the source has more rows with each hash than the target. */
  private static Map<String, Long> surplus(
      HashedRows source, HashedRows target, long pass, long passes) {
    Map<String, Long> surplus = new HashMap<>();
    for (int sign : new int[] {1, -1}) {
      HashedRows side = sign > 0 ? source : target;
      String sql =
          "SELECT %s, COUNT(*) FROM %s WHERE CRC32(%1$s) %% %s = %s GROUP BY 1"
              .formatted(RowHash.of(side.columns()), side.from(), passes, pass);
      side.server()
          .call(
              connection ->
                  Sql.overWholeTable(
                      connection,
                      c ->
                          Sql.query(
                              c, sql, row -> Map.entry(row.getString(1), sign * row.getLong(2)))))
          .forEach(entry -> surplus.merge(entry.getKey(), entry.getValue(), Long::sum));
    }
    surplus.values().removeIf(count -> count == 0);
    return surplus;
  }

  private void confirm(Finding finding, int range, List<Key> found, Set<Key> asked) {
    List<Key> keys = found.stream().filter(asked::contains).toList();
    add(finding, keys.size(), range, keys);
  }

  private synchronized void add(Finding finding, long count, int range, List<Key> keys) {
    finding.rows += count;
    if (!keys.isEmpty()) {
      finding.keysByRange.merge(
          range,
          keys.stream().limit(KEYS_SHOWN).toList(),
          (a, b) -> Stream.concat(a.stream(), b.stream()).limit(KEYS_SHOWN).toList());
    }
    if (finding.keysByRange.size() > KEYS_SHOWN) {
      finding.keysByRange.pollLastEntry();
    }
  }

  private void showKeys(List<String> lines, String kind, Finding finding) {
    TableKey key = key();
    if (key != null && !finding.keysByRange.isEmpty()) {
      lines.add(
          finding.keysByRange.values().stream()
              .flatMap(List::stream)
              .limit(KEYS_SHOWN)
              .map(key::describe)
              .collect(
                  joining("; ", "  " + kind + ": ", finding.rows > KEYS_SHOWN ? "; ..." : "")));
    }
  }
}
