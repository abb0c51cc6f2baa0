package dev.flinkmysql.join.lookup;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.flinkmysql.common.SharedCounter;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/**
 * One subtask's lookups: the {@link Batcher} on MySQL, behind an optional cache and an optional
 * retry of misses. Each query runs in autocommit, so it sees all that was committed before it.
 */
@Internal
public final class BatchedLookup<V> implements AutoCloseable {
  /**
   * How many records a subtask should have in flight: a full batch for each worker. It is also what
   * bounds memory while MySQL stalls.
   */
  public static final int CAPACITY = 2_000;

  /** While one worker's query runs, the other's answers are handed out. */
  private static final int WORKERS = 2;

  private static final long MISS_PAUSE_NANOS = Duration.ofMillis(200).toNanos();

  private final Batcher<List<?>, List<V>> batcher;
  private final @Nullable AnswerCache<List<?>, V> cache;
  private final long retryMissNanos;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "mysql-lookup-timer"));
  private final Counter misses;
  private final Counter cacheHits;

  /**
   * @param keyColumns the columns that the parts of a key are compared with
   */
  public BatchedLookup(
      LookupTable table, List<String> keyColumns, Projection<V> projection, MetricGroup metrics) {
    LookupSettings settings = table.settings();
    Counter queries = metrics.counter("lookupQueries", new SharedCounter());
    Counter retries = metrics.counter("lookupRetries", new SharedCounter());
    misses = metrics.counter("lookupMisses", new SharedCounter());
    cacheHits = metrics.counter("lookupCacheHits", new SharedCounter());
    cache = settings.cacheFor().isZero() ? null : new AnswerCache<>(settings);
    retryMissNanos = NANOSECONDS.convert(settings.retryMissFor());

    List<LookupWorker<V>> workers = new ArrayList<>();
    for (int i = 0; i < WORKERS; i++) {
      workers.add(new LookupWorker<>(table, keyColumns, projection, queries, retries));
    }
    batcher = new Batcher<>(workers, BatchQuery::bytesOf);
    metrics.gauge("lookupKeysWaiting", batcher::waiting);
  }

  /**
   * The rows that match a key: none if a part of it is null, as in SQL. An error fails the result,
   * and is never taken for a miss.
   *
   * @param parts a value for each key column: text, a number, a byte[], a date or time, or an
   *     Instant
   */
  public CompletableFuture<List<V>> find(@Nullable Object... parts) {
    List<Object> key = new ArrayList<>(parts.length);
    for (Object part : parts) {
      if (part == null) {
        return CompletableFuture.completedFuture(List.of());
      }
      // Equal keys share a request and a cached answer, and arrays are never equal.
      key.add(part instanceof byte[] bytes ? ByteBuffer.wrap(bytes.clone()) : part);
    }
    long now = System.nanoTime();
    List<V> cached = cache == null ? null : cache.get(key, now);
    if (cached != null) {
      cacheHits.inc();
      return CompletableFuture.completedFuture(cached);
    }
    CompletableFuture<List<V>> result = new CompletableFuture<>();
    ask(key, now, now, result);
    return result;
  }

  @Override
  public void close() {
    batcher.close();
    timer.shutdownNow();
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Every outcome ends in result.
  private void ask(
      List<?> key, long firstAskedAt, long askedAt, CompletableFuture<List<V>> result) {
    batcher
        .get(key)
        .whenComplete(
            (rows, failure) -> {
              long retryLeft = retryMissNanos - (askedAt - firstAskedAt);
              if (failure != null) {
                result.completeExceptionally(failure);
              } else if (rows.isEmpty() && retryLeft > 0) {
                timer.schedule(
                    () -> ask(key, firstAskedAt, System.nanoTime(), result),
                    Math.min(retryLeft, MISS_PAUSE_NANOS),
                    NANOSECONDS);
              } else {
                if (rows.isEmpty()) {
                  misses.inc();
                }
                if (cache != null) {
                  cache.put(key, rows, askedAt);
                }
                result.complete(rows);
              }
            });
  }
}
