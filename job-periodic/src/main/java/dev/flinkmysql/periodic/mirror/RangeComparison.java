package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.mysql.TableKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Compares a range of keys: first by one checksum, and then, if that differs, row by row. */
record RangeComparison(TableKey key, HashedRows source, HashedRows target) {
  /** The most keys and hashes held from one side. A target may have far more than its source. */
  private static final int ROWS_COMPARED = 20_000;

  /** The keys that only one side has, and those whose rows differ. */
  record Differences(List<Key> missing, List<Key> extra, List<Key> different) {}

  /** Hands the differences to {@code out}, and returns the number of the source's rows. */
  long run(KeyRange range, Consumer<Differences> out) {
    HashedRows.Checksum wanted = source.checksum(key, range);
    // After a purge of the source, a range may span more of the target than one query can hash.
    if (target.nth(key, range, wanted.rows() + 1).isPresent()
        || !wanted.equals(target.checksum(key, range))) {
      compareRows(range, out);
    }
    return wanted.rows();
  }

  /** Goes through the range in parts that fit in memory. */
  private void compareRows(KeyRange range, Consumer<Differences> out) {
    KeyRange rest = range;
    while (true) {
      KeyRange part = limit(target, limit(source, rest));
      out.accept(rowsWhere(key.within(part)));
      if (part.equals(rest)) {
        return;
      }
      rest = new KeyRange(part.upTo(), rest.upTo());
    }
  }

  /** A key is extra only when a query of the source ran to its end without it. */
  Differences rowsWhere(String where) {
    Map<Key, String> held = target.hashes(key, where);
    Differences found = new Differences(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    source
        .hashes(key, where)
        .forEach(
            (rowKey, hash) -> {
              String other = held.remove(rowKey);
              if (!hash.equals(other)) {
                (other == null ? found.missing() : found.different()).add(rowKey);
              }
            });
    found.extra().addAll(held.keySet());
    return found;
  }

  private KeyRange limit(HashedRows side, KeyRange range) {
    return side.nth(key, range, ROWS_COMPARED)
        .map(bound -> new KeyRange(range.after(), bound))
        .orElse(range);
  }
}
