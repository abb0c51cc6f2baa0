package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The batches that this JVM has staged last. A committer mostly runs beside its writer, and then
 * need not read them back. Only the row in sink_staging says whether a batch still counts.
 */
final class RecentBatches {
  private static final long MAX_BYTES = 8 << 20;
  private static final Map<Key, byte[]> BATCHES = new LinkedHashMap<>();
  private static long bytes;

  record Key(String server, SinkId sink, TransactionId id) {}

  private RecentBatches() {}

  static synchronized void put(Key key, byte[] batch) {
    remove(key);
    BATCHES.put(key, batch);
    bytes += batch.length;
    while (bytes > MAX_BYTES) {
      remove(BATCHES.keySet().iterator().next());
    }
  }

  static synchronized Optional<byte[]> get(Key key) {
    return Optional.ofNullable(BATCHES.get(key));
  }

  static synchronized void remove(Key key) {
    byte[] removed = BATCHES.remove(key);
    bytes -= removed == null ? 0 : removed.length;
  }
}
