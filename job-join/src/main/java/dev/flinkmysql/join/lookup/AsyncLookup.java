package dev.flinkmysql.join.lookup;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.streaming.api.datastream.AsyncDataStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.functions.async.ResultFuture;
import org.apache.flink.streaming.api.functions.async.RichAsyncFunction;

/**
 * The batched lookup for the DataStream API.
 *
 * @param <I> a record of the stream
 * @param <V> a row of the table
 * @param <O> what joining the two gives
 */
public abstract class AsyncLookup<I, V, O> extends RichAsyncFunction<I, O> {
  private static final long serialVersionUID = 1L;

  private final LookupTable table;
  private final List<String> keyColumns;
  private final List<String> columns;
  private transient Lookup<V> lookup;

  protected AsyncLookup(LookupTable table, List<String> keyColumns, List<String> columns) {
    this.table = table;
    this.keyColumns = keyColumns;
    this.columns = columns;
  }

  /** A value for each key column, as {@link Lookup#find} takes it. */
  protected abstract List<?> key(I input);

  /** See {@link RowReader}. */
  protected abstract V read(ResultSet row) throws SQLException;

  /** Runs on a worker's thread. Other records may share the matches, so it must not change them. */
  protected abstract List<O> join(I input, List<V> matches);

  /**
   * Results leave as they arrive, so a miss that is being retried holds up no other record. Flink's
   * timer for each record is left off, because every query has a timeout of its own.
   */
  public final SingleOutputStreamOperator<O> applyTo(DataStream<I> input) {
    return AsyncDataStream.unorderedWait(input, this, 0, TimeUnit.SECONDS, Lookup.CAPACITY);
  }

  @Override
  public final void open(OpenContext context) throws SQLException {
    lookup =
        new Lookup<>(table, keyColumns, columns, this::read, getRuntimeContext().getMetricGroup());
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Every outcome ends in result.
  public final void asyncInvoke(I input, ResultFuture<O> result) {
    lookup
        .find(key(input))
        .thenApply(matches -> join(input, matches))
        .whenComplete(
            (joined, failure) -> {
              if (failure == null) {
                result.complete(joined);
              } else {
                result.completeExceptionally(failure);
              }
            });
  }

  @Override
  public final void close() {
    // Flink also closes a function that failed to open.
    if (lookup != null) {
      lookup.close();
    }
  }
}
