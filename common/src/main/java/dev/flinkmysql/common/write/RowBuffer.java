package dev.flinkmysql.common.write;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * Gathers rows and dead letters in bounded memory. With a key, it keeps only the last change of
 * each key, since that change alone decides what the table holds afterwards.
 *
 * <p>Rows leave in the order of those last changes. So the buffer need not know which keys MySQL
 * takes for equal, such as ALICE and alice: the one that came last is still written last.
 */
@Internal
public final class RowBuffer {
  public static final long BATCH_BYTES = 2 << 20;

  /** What one writer may hold of the heap, which the writers of many subtasks share. */
  static final long HEAP_BYTES = Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 32);

  private final List<String> columns;
  private final List<Integer> key;
  private final int batchRows;
  private final long batchBytes;
  private final Map<Object, InputRow> lastOfEachKey = new LinkedHashMap<>();
  private List<InputRow> rows = new ArrayList<>();
  private List<DeadLetter> letters = new ArrayList<>();
  private long bytes;

  /**
   * @param key the columns by which a change replaces an earlier one, or none to keep every row
   */
  public RowBuffer(List<String> columns, List<String> key, int batchRows, long batchBytes) {
    this.batchRows = batchRows;
    this.columns = columns;
    this.key = key.stream().map(columns::indexOf).toList();
    this.batchBytes = batchBytes;
  }

  /** If this is false, drain the buffer first. Without a key, it then never exceeds one batch. */
  public boolean hasRoomFor(long moreBytes) {
    if (!key.isEmpty()) {
      return bytes + moreBytes + overhead(columns.size()) * lastOfEachKey.size() <= HEAP_BYTES;
    }
    return bytes + moreBytes <= batchBytes && rows.size() + letters.size() < batchRows;
  }

  public void add(InputRow row) {
    bytes += row.bytes();
    if (key.isEmpty()) {
      rows.add(row);
      return;
    }
    Object identity = RowKey.identity(key, row.values());
    InputRow replaced = lastOfEachKey.remove(identity);
    lastOfEachKey.put(identity, row);
    bytes -= replaced == null ? 0 : replaced.bytes();
  }

  public void add(DeadLetter letter) {
    bytes += letter.bytes();
    letters.add(letter);
  }

  /** Empties the buffer. Returns no batch if it was empty. */
  public List<Batch> drain() {
    List<Batch> batches = new ArrayList<>();
    bytes = 0;
    for (InputRow row : lastOfEachKey.values()) {
      if (bytes + row.bytes() > batchBytes || rows.size() == batchRows) {
        endBatch(batches);
      }
      rows.add(row);
      bytes += row.bytes();
    }
    lastOfEachKey.clear();
    endBatch(batches);
    return batches;
  }

  /**
   * As {@link #drain}, but the deletes stay, because the inserts of their updates may still come.
   * If they fill half of the buffer, the older ones leave too: their inserts would have come by
   * now.
   */
  public List<Batch> drainExceptRecentDeletes() {
    List<InputRow> deletes = lastOfEachKey.values().stream().filter(InputRow::delete).toList();
    long heap = deletes.stream().mapToLong(row -> row.bytes() + overhead(columns.size())).sum();
    int leaving = heap > HEAP_BYTES / 2 ? deletes.size() / 2 : 0;
    Set<InputRow> staying = new LinkedHashSet<>(deletes.subList(leaving, deletes.size()));
    lastOfEachKey.values().removeIf(staying::contains);
    List<Batch> batches = drain();
    staying.forEach(this::add);
    return batches;
  }

  /** Roughly what the Java objects of a row take in a map, beyond {@link InputRow#bytes}. */
  static long overhead(int columns) {
    return 160 + 32L * columns;
  }

  private void endBatch(List<Batch> batches) {
    if (!rows.isEmpty() || !letters.isEmpty()) {
      batches.add(new Batch(columns, rows, letters));
      rows = new ArrayList<>();
      letters = new ArrayList<>();
    }
    bytes = 0;
  }
}
