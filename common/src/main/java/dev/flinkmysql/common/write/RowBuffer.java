package dev.flinkmysql.common.write;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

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

  /** The deletes that {@link #drainExceptRecentDeletes} has kept. They are older than the rest. */
  private final Map<Object, InputRow> heldDeletes = new LinkedHashMap<>();

  private long heldBytes;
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
      return heldBytes + bytes + moreBytes <= HEAP_BYTES;
    }
    return bytes + moreBytes <= batchBytes && rows.size() + letters.size() < batchRows;
  }

  public void add(InputRow row) {
    if (key.isEmpty()) {
      bytes += row.bytes();
      rows.add(row);
      return;
    }
    Object identity = RowKey.identity(key, row.values());
    heldBytes -= heap(heldDeletes.remove(identity));
    bytes += heap(row) - heap(lastOfEachKey.remove(identity));
    lastOfEachKey.put(identity, row);
  }

  public void add(DeadLetter letter) {
    bytes += letter.bytes();
    letters.add(letter);
  }

  /** Empties the buffer. Returns no batch if it was empty. */
  public List<Batch> drain() {
    return drain(heldDeletes.size());
  }

  private List<Batch> drain(int oldestDeletes) {
    List<InputRow> leaving = new ArrayList<>();
    for (Iterator<InputRow> held = heldDeletes.values().iterator();
        leaving.size() < oldestDeletes; ) {
      InputRow delete = held.next();
      held.remove();
      heldBytes -= heap(delete);
      leaving.add(delete);
    }
    leaving.addAll(lastOfEachKey.values());
    List<Batch> batches = new ArrayList<>();
    bytes = 0;
    for (InputRow row : leaving) {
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
    lastOfEachKey.forEach(
        (identity, row) -> {
          if (row.delete()) {
            heldDeletes.put(identity, row);
            heldBytes += heap(row);
          }
        });
    lastOfEachKey.values().removeIf(InputRow::delete);
    return drain(heldBytes > HEAP_BYTES / 2 ? (heldDeletes.size() + 1) / 2 : 0);
  }

  /** A delete has values only in its key. Each other column takes 4 bytes, and not 16. */
  private long heap(@Nullable InputRow row) {
    if (row == null) {
      return 0;
    }
    int values = row.delete() ? key.size() : columns.size();
    return row.bytes() + overhead(values) - 12L * (columns.size() - values);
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
