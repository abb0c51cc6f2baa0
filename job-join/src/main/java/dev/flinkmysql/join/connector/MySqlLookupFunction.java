package dev.flinkmysql.join.connector;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.ColumnMapping;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.join.lookup.BatchedLookup;
import dev.flinkmysql.join.lookup.LookupTable;
import dev.flinkmysql.join.lookup.Projection;
import dev.flinkmysql.join.lookup.Projection.SelectList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.jspecify.annotations.Nullable;

/** The batched lookup for Flink SQL. Public, because the planner generates code that calls it. */
@Internal
public final class MySqlLookupFunction extends AsyncLookupFunction {
  private static final long serialVersionUID = 1L;

  private final LookupTable table;
  private final TableMapping fields;
  private final List<ColumnMapping> key;
  private transient BatchedLookup<RowData> lookup;
  private transient @Nullable Thread taskUnderRetryHint;

  MySqlLookupFunction(LookupTable table, TableMapping fields, int[][] keyPaths) {
    this.table = table;
    this.fields = fields;
    this.key = Arrays.stream(keyPaths).map(path -> fields.columns().get(path[0])).toList();
  }

  @Override
  public void open(FunctionContext context) {
    taskUnderRetryHint = isUnderRetryHint() ? Thread.currentThread() : null;
    List<String> keyColumns = key.stream().map(part -> part.column().name()).toList();
    lookup = new BatchedLookup<>(table, keyColumns, this::select, context.getMetricGroup());
  }

  @Override
  public CompletableFuture<Collection<RowData>> asyncLookup(RowData keyRow) {
    @Nullable Object[] parts = new Object[key.size()];
    try {
      for (int i = 0; i < parts.length; i++) {
        parts[i] = key.get(i).fromFlink(keyRow, i);
      }
    } catch (BadRecord noSuchTime) {
      return CompletableFuture.completedFuture(List.of());
    }
    CompletableFuture<Collection<RowData>> rows = lookup.find(parts).thenApply(found -> found);
    if (Thread.currentThread().equals(taskUnderRetryHint)) {
      // Flink's retry takes a failed future for a miss. So the first attempt, which the task's own
      // thread makes, waits and throws. A later attempt can only confirm a miss that was real.
      try {
        rows.get();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new CompletionException(e);
      } catch (ExecutionException e) {
        throw new CompletionException(e.getCause());
      }
    }
    return rows;
  }

  @Override
  public void close() {
    // Flink also closes a function that failed to open.
    if (lookup != null) {
      lookup.close();
    }
  }

  private SelectList<RowData> select(Table definition) {
    TableMapping now = fields.in(definition);
    return new SelectList<>(
        now.columns().stream().map(column -> column.select(Projection.ALIAS)).toList(), now::read);
  }

  /** Flink does not pass the LOOKUP hint to a connector, so only the call stack reveals it. */
  private static boolean isUnderRetryHint() {
    return StackWalker.getInstance()
        .walk(stack -> stack.anyMatch(f -> f.getClassName().contains("RetryableAsyncLookup")));
  }
}
