package dev.flinkmysql.periodic.verify;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.periodic.access.Endpoints;
import dev.flinkmysql.periodic.access.Key;
import dev.flinkmysql.periodic.access.KeyRange;
import dev.flinkmysql.periodic.access.TableKey;
import dev.flinkmysql.periodic.compare.HashedRows;
import dev.flinkmysql.periodic.compare.RangeComparison;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.periodic.schema.Definitions;
import dev.flinkmysql.periodic.schema.Layout;
import dev.flinkmysql.periodic.schema.SourceTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares one table, range by range and on several threads, and gathers what it finds. */
final class TableVerifier {
  private static final int KEYS_SHOWN = 5;

  /** Gives a replica that is a moment behind the time to catch up before the second reading. */
  private static final long SECOND_READING_AFTER_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** The most groups of keys that wait for their second reading. */
  private static final int DOUBTS_HELD = 100;

  /** The most hashes held from a table with no key. A larger one is read in several passes. */
  private static final int HASHES_AT_ONCE = 100_000;

  /** The rows of one kind of difference, with some keys of the first ranges that have any. */
  private static final class Finding {
    long rows;
    final TreeMap<Integer, List<Key>> keysByRange = new TreeMap<>();
  }

  /** Keys that differed at a first reading, and when they may be read again. */
  private record Doubt(int range, List<Key> keys, long notBeforeNanos) {}

  /** No key is printed unless these still hold at the end. */
  final List<Layout> assumed;

  private final Queue<Doubt> doubts = new ConcurrentLinkedQueue<>();
  private final ColumnComparison columns;
  private final boolean extraRowsCount;
  private final Map<KeyRange, Integer> suspects = new LinkedHashMap<>();
  private final Finding missing = new Finding();
  private final Finding extra = new Finding();
  private final Finding different = new Finding();
  private long rows;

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
    List<String> shared = columns.shared().stream().map(Column::name).toList();
    String target = columns.targetName().sql();
    try {
      if (!shared.isEmpty()) {
        Definitions.prepare(connection, "SELECT " + Sql.quote(shared) + " FROM " + target);
      }
    } catch (SQLException e) {
      if (Privilege.isDenied(e)) {
        throw Privilege.lacking(connection, "SELECT", target);
      }
      throw e;
    }
  }

  /** The first reading. Returns the source's rows in the range. */
  long checksum(Endpoints endpoints, KeyRange range, int number) {
    TableKey key = key();
    HashedRows source = columns.sourceRows(endpoints);
    HashedRows target = columns.targetRows(endpoints);
    RangeComparison.Verdict verdict;
    if (columns.shared().isEmpty()) {
      String count =
          "SELECT COUNT(*) FROM "
              + source.from()
              + (key == null ? "" : " WHERE " + key.within(range));
      verdict =
          new RangeComparison.Verdict(
              source.server().call(c -> Sql.query(c, count, r -> r.getLong(1))).get(0), true);
      add(missing, verdict.rows(), number, List.of());
    } else if (key == null) {
      HashedRows.Checksum wanted = source.server().call(source::checksum);
      verdict =
          new RangeComparison.Verdict(
              wanted.rows(), wanted.equals(target.server().call(target::checksum)));
    } else {
      verdict = new RangeComparison(key, source, target).checksums(range);
    }
    if (number == 0 && !columns.shared().isEmpty()) {
      String count =
          "SELECT COUNT(*) FROM %s WHERE %s"
              .formatted(columns.targetName().sql(), columns.keyIsNull());
      add(
          extra,
          target.server().call(c -> Sql.query(c, count, r -> r.getLong(1))).get(0),
          0,
          List.of());
    }
    synchronized (this) {
      rows += verdict.rows();
      if (!verdict.equal()) {
        suspects.put(range, number);
      }
    }
    return verdict.rows();
  }

  /** The ranges whose checksums differed. */
  synchronized List<KeyRange> suspects() {
    return List.copyOf(suspects.keySet());
  }

  /** Finds the rows that differ in a range, for {@link #readAgain}. */
  void readRows(Endpoints endpoints, KeyRange range) {
    TableKey key = key();
    HashedRows source = columns.sourceRows(endpoints);
    HashedRows target = columns.targetRows(endpoints);
    if (key == null) {
      countWithoutKey(source, target);
      return;
    }
    int number = numberOf(range);
    RangeComparison comparison = new RangeComparison(key, source, target);
    comparison.rows(
        range,
        first -> {
          List<Key> keys =
              Stream.of(first.missing(), first.extra(), first.different())
                  .flatMap(List::stream)
                  .toList();
          for (List<Key> some : TableKey.inGroups(keys)) {
            doubts.add(new Doubt(number, some, System.nanoTime() + SECOND_READING_AFTER_NANOS));
            readAgain(endpoints, DOUBTS_HELD);
          }
        });
  }

  /**
   * Reports a row only if it differs in two readings: one may fall between a write and its copy.
   * Leaves so many groups of keys for later.
   */
  void readAgain(Endpoints endpoints, int leave) {
    for (Doubt doubt; doubts.size() > leave && (doubt = doubts.poll()) != null; ) {
      waitUntil(doubt.notBeforeNanos());
      TableKey key = Objects.requireNonNull(key());
      RangeComparison.Differences second =
          new RangeComparison(key, columns.sourceRows(endpoints), columns.targetRows(endpoints))
              .rowsWhere(key.among(doubt.keys()));
      Set<Key> asked = Set.copyOf(doubt.keys());
      confirm(missing, doubt.range(), second.missing(), asked);
      confirm(extra, doubt.range(), second.extra(), asked);
      confirm(different, doubt.range(), second.different(), asked);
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
            rows,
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

  /** With no key, a changed row is one that is missing and one that is extra. */
  private void countWithoutKey(HashedRows source, HashedRows target) {
    long most =
        Math.max(
            source.server().call(source::checksum).rows(),
            target.server().call(target::checksum).rows());
    long passes = 1 + most / HASHES_AT_ONCE;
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

  private synchronized int numberOf(KeyRange range) {
    return suspects.getOrDefault(range, 0);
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
