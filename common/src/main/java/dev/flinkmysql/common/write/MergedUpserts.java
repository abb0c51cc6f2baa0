package dev.flinkmysql.common.write;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.values.ColumnValues;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.util.Preconditions;
import org.jspecify.annotations.Nullable;

/**
 * Makes one upsert of the converted upserts of one key, with the same effect on the table. Where
 * only MySQL can tell that effect, the rows stay apart. The order is kept as in {@link RowBuffer}.
 */
final class MergedUpserts {
  private final List<Column> columns;
  private final RowKey key;
  private final int version;
  private final int[] counters;

  /** A row that was merged into a later one leaves a null here. */
  private final List<@Nullable Object @Nullable []> rows = new ArrayList<>();

  private final Map<Object, Integer> places = new HashMap<>();
  private long bytes;

  MergedUpserts(List<Column> columns, RowKey key, ReplaceRow rule) {
    this.columns = columns;
    this.key = key;
    version = positions(rule::isVersion).findFirst().orElse(-1);
    counters = positions(rule::isCounter).toArray();
  }

  void addAll(List<Column> ofRows, List<@Nullable Object[]> more) {
    Preconditions.checkState(ofRows.equals(columns), "The columns have changed between batches");
    more.forEach(this::add);
  }

  private void add(@Nullable Object[] row) {
    Object identity = RowKey.identity(key.positions(), row);
    Integer place = places.get(identity);
    @Nullable Object[] earlier = place == null ? null : rows.get(place);
    @Nullable Object[] merged = earlier == null ? null : merge(earlier, row);
    if (place == null || earlier == null || merged == null) {
      bytes += BatchInsert.bytes(row) + RowBuffer.overhead(row.length);
      places.put(identity, rows.size());
      rows.add(row);
    } else if (isOutdated(row, earlier)) {
      rows.set(place, merged);
    } else {
      bytes += BatchInsert.bytes(merged) - BatchInsert.bytes(earlier);
      rows.set(place, null);
      places.put(identity, rows.size());
      rows.add(merged);
    }
  }

  boolean isFull() {
    return bytes > RowBuffer.HEAP_BYTES;
  }

  List<@Nullable Object[]> drain() {
    List<@Nullable Object[]> merged = rows.stream().filter(Objects::nonNull).toList();
    rows.clear();
    places.clear();
    bytes = 0;
    return merged;
  }

  /** Returns null if the two rows must stay apart. */
  private @Nullable Object @Nullable [] merge(
      @Nullable Object[] earlier, @Nullable Object[] later) {
    for (int i = 0; i < later.length; i++) {
      // A value that MySQL may reject must reach it, and must take only its own record with it.
      if (!Objects.deepEquals(earlier[i], later[i])
          && !(ColumnValues.isSurelyAccepted(columns.get(i), earlier[i])
              && ColumnValues.isSurelyAccepted(columns.get(i), later[i]))) {
        return null;
      }
    }
    if (version >= 0 && !areComparable(earlier[version], later[version])) {
      return null;
    }
    @Nullable Object[] merged = (isOutdated(later, earlier) ? earlier : later).clone();
    for (int i : counters) {
      BigDecimal first = exactNumber(earlier[i]);
      BigDecimal second = exactNumber(later[i]);
      if (first == null || second == null) {
        return null;
      }
      try {
        merged[i] = ColumnValues.exact(columns.get(i), first.add(second));
      } catch (BadRecord sumIsTooLarge) {
        return null;
      }
    }
    return merged;
  }

  /** Converted dates of one length are spelled alike, so their text has the order of time. */
  private boolean areComparable(@Nullable Object first, @Nullable Object second) {
    return (first instanceof String a && second instanceof String b)
        ? (columns.get(version).hasDate() && a.length() == b.length())
        : (exactNumber(first) != null && exactNumber(second) != null);
  }

  private boolean isOutdated(@Nullable Object[] later, @Nullable Object[] earlier) {
    if (version < 0) {
      return false;
    }
    BigDecimal number = exactNumber(later[version]);
    return number == null
        ? String.valueOf(later[version]).compareTo(String.valueOf(earlier[version])) < 0
        : number.compareTo(exactNumber(earlier[version])) < 0;
  }

  /** A DOUBLE is none, because its sum depends on the order of the additions. */
  private static @Nullable BigDecimal exactNumber(@Nullable Object value) {
    if (value instanceof Long number) {
      return BigDecimal.valueOf(number);
    }
    return value instanceof BigDecimal number ? number : null;
  }

  private IntStream positions(Predicate<Column> condition) {
    return IntStream.range(0, columns.size()).filter(i -> condition.test(columns.get(i)));
  }
}
