package dev.flinkmysql.join.connector;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.join.lookup.Lookup;
import dev.flinkmysql.join.lookup.LookupTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.jspecify.annotations.Nullable;

/** The batched lookup for Flink SQL. Public, because the planner generates code that calls it. */
public final class MySqlLookupFunction extends AsyncLookupFunction {
  private static final long serialVersionUID = 1L;

  private final LookupTable table;
  private final List<Field> key;
  private final List<Field> fields;
  private transient Lookup<RowData> lookup;
  private transient boolean underRetryHint;

  MySqlLookupFunction(LookupTable table, List<Field> key, List<Field> fields) {
    this.table = table;
    this.key = key;
    this.fields = fields;
  }

  @Override
  public void open(FunctionContext context) throws SQLException {
    lookup = new Lookup<>(table, names(key), names(fields), this::read, context.getMetricGroup());
    // Flink tells a connector nothing of the hint, but opens it from the hint's wrapper.
    underRetryHint =
        StackWalker.getInstance()
            .walk(stack -> stack.anyMatch(f -> f.getClassName().contains("RetryableAsyncLookup")));
  }

  @Override
  public CompletableFuture<Collection<RowData>> asyncLookup(RowData keyRow) {
    List<@Nullable Object> values = new ArrayList<>(key.size());
    for (int i = 0; i < key.size(); i++) {
      values.add(key.get(i).keyOf(keyRow, i));
    }
    CompletableFuture<Collection<RowData>> rows = lookup.find(values).thenApply(found -> found);
    return underRetryHint ? rows.exceptionallyCompose(this::neverAnswer) : rows;
  }

  @Override
  public void close() {
    // Flink also closes a function that failed to open.
    if (lookup != null) {
      lookup.close();
    }
  }

  /**
   * The retry of Flink's LOOKUP hint takes a failure for a miss. Left without an answer, the task
   * fails at the hint's timeout instead.
   */
  private CompletableFuture<Collection<RowData>> neverAnswer(Throwable failure) {
    Progress.say("A lookup in " + table.name() + " failed, and will time out: " + failure);
    return new CompletableFuture<>();
  }

  private RowData read(ResultSet row) throws SQLException {
    GenericRowData values = new GenericRowData(fields.size());
    for (int i = 0; i < fields.size(); i++) {
      values.setField(i, fields.get(i).read(row, i + 1));
    }
    return values;
  }

  private static List<String> names(List<Field> fields) {
    return fields.stream().map(Field::name).toList();
  }
}
