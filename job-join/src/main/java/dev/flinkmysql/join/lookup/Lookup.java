package dev.flinkmysql.join.lookup;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Table;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/**
 * One subtask's lookups: the {@link Batcher} on MySQL, behind an optional cache and an optional
 * retry of misses. Each query runs in autocommit, so it sees all that was committed before it.
 */
public final class Lookup<V> implements AutoCloseable {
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
   * @param columns the columns that the reader gets
   */
  public Lookup(
      LookupTable table,
      List<String> keyColumns,
      List<String> columns,
      RowReader<V> reader,
      MetricGroup metrics)
      throws SQLException {
    LookupSettings settings = table.settings();
    Counter queries = metrics.counter("lookupQueries", new SharedCounter());
    Counter retries = metrics.counter("lookupRetries", new SharedCounter());
    misses = metrics.counter("lookupMisses", new SharedCounter());
    cacheHits = metrics.counter("lookupCacheHits", new SharedCounter());
    cache = settings.cacheFor().isZero() ? null : new AnswerCache<>(settings);
    retryMissNanos = NANOSECONDS.convert(settings.retryMissFor());

    // Few batches are of one size, so a statement prepared on the server would seldom be reused.
    MySql mysql = table.mysql().with("useServerPrepStmts", "false");
    Supplier<Session> sessions = () -> new Session(mysql, retries, settings.retryOutageFor());

    // Read at every start of the task, so that a restart follows a changed collation.
    Table found;
    try (Session session = sessions.get()) {
      found = session.call(connection -> Table.require(connection, table.name()));
    }
    BatchQuery<V> query =
        new BatchQuery<>(table.name(), resolve(found, keyColumns), resolve(found, columns), reader);
    List<Worker<V>> workers =
        Stream.generate(sessions)
            .limit(WORKERS)
            .map(session -> new Worker<>(session, query, queries))
            .toList();
    batcher = new Batcher<>(workers, BatchQuery::bytesOf);
    metrics.gauge("lookupKeysWaiting", batcher::waiting);
  }

  /**
   * The rows that match a key: none if a part of it is null, as in SQL. An error fails the result,
   * and is never taken for a miss.
   *
   * @param key values that JDBC can bind and that compare by content: bytes go in a ByteBuffer
   */
  public CompletableFuture<List<V>> find(List<?> key) {
    for (Object part : key) {
      if (part == null) {
        return CompletableFuture.completedFuture(List.of());
      }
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

  private static List<Column> resolve(Table table, List<String> names) {
    return names.stream().map(name -> LookupTable.column(table, name)).toList();
  }

  private record Worker<V>(Session session, BatchQuery<V> query, Counter queries)
      implements Batcher.Fetcher<List<?>, List<V>> {
    @Override
    public List<List<V>> fetch(List<List<?>> keys) throws SQLException {
      queries.inc();
      return session.call(connection -> query.run(connection, keys));
    }

    @Override
    public void close() {
      session.close();
    }
  }
}
