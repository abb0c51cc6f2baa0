package dev.flinkmysql.join.lookup;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToIntFunction;

/**
 * Turns requests for single keys into queries for many. A free worker takes whatever is waiting and
 * asks at once, so a single key waits for no others, and batches grow only while all workers are
 * busy.
 *
 * <p>The queue has no limit of its own: the caller bounds the requests that it has in flight.
 */
final class Batcher<K, V> implements AutoCloseable {
  static final int MAX_KEYS = 1_000;
  static final int MAX_BYTES = 1 << 20;
  private static final long STOP_MILLIS = 5_000;

  /** Runs the queries of one worker. */
  interface Fetcher<K, V> {
    /** One answer for each key, in the order of the keys. */
    List<V> fetch(List<K> keys) throws Exception;

    /** Called from another thread, to break off a fetch. */
    default void close() {}
  }

  private final List<? extends Fetcher<K, V>> fetchers;
  private final ToIntFunction<K> bytesOf;
  private final List<Thread> workers = new ArrayList<>();
  private final Map<K, CompletableFuture<V>> waiting = new LinkedHashMap<>();
  private volatile boolean closed;

  /** Starts a worker for each fetcher. */
  Batcher(List<? extends Fetcher<K, V>> fetchers, ToIntFunction<K> bytesOf) {
    this.fetchers = fetchers;
    this.bytesOf = bytesOf;
    for (Fetcher<K, V> fetcher : fetchers) {
      Thread worker = new Thread(() -> work(fetcher), "mysql-lookup-" + workers.size());
      worker.setDaemon(true);
      workers.add(worker);
      worker.start();
    }
  }

  /**
   * Requests for the same key share one answer while they wait. A request never shares a query that
   * is already running, because that query may have read the row before its latest update.
   */
  synchronized CompletableFuture<V> get(K key) {
    if (waiting.isEmpty()) {
      notifyAll();
    }
    return waiting.computeIfAbsent(key, unused -> new CompletableFuture<>());
  }

  synchronized int waiting() {
    return waiting.size();
  }

  /**
   * Open requests stay unanswered. Failing them would hide the error that the caller closes for.
   */
  @Override
  public void close() {
    closed = true;
    workers.forEach(Thread::interrupt);
    fetchers.forEach(Fetcher::close);
    try {
      for (Thread worker : workers) {
        worker.join(STOP_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void work(Fetcher<K, V> fetcher) {
    while (!closed) {
      List<K> keys = new ArrayList<>();
      List<CompletableFuture<V>> requests = new ArrayList<>();
      try {
        take(keys, requests);
        List<V> answers = fetcher.fetch(keys);
        for (int i = 0; i < requests.size(); i++) {
          requests.get(i).complete(answers.get(i));
        }
      } catch (Throwable failure) {
        // An Error is caught too, or the worker would die and leave its requests waiting for ever.
        if (!closed) {
          requests.forEach(request -> request.completeExceptionally(failure));
        }
      }
    }
  }

  private synchronized void take(List<K> keys, List<CompletableFuture<V>> requests)
      throws InterruptedException {
    while (waiting.isEmpty()) {
      wait();
    }
    long bytes = 0;
    Iterator<Map.Entry<K, CompletableFuture<V>>> oldestFirst = waiting.entrySet().iterator();
    while (oldestFirst.hasNext() && keys.size() < MAX_KEYS && bytes < MAX_BYTES) {
      Map.Entry<K, CompletableFuture<V>> next = oldestFirst.next();
      keys.add(next.getKey());
      requests.add(next.getValue());
      bytes += bytesOf.applyAsInt(next.getKey());
      oldestFirst.remove();
    }
  }
}
