package dev.flinkmysql.join.connector;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.join.lookup.Lookup;
import dev.flinkmysql.join.lookup.LookupOptions;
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

  MySqlLookupFunction(LookupTable table, List<Field> key, List<Field> fields) {
    this.table = table;
    this.key = key;
    this.fields = fields;
  }

  @Override
  public void open(FunctionContext context) throws SQLException {
    refuseRetryHint();
    lookup = new Lookup<>(table, names(key), names(fields), this::read, context.getMetricGroup());
  }

  @Override
  public CompletableFuture<Collection<RowData>> asyncLookup(RowData keyRow) {
    List<@Nullable Object> values = new ArrayList<>(key.size());
    for (int i = 0; i < key.size(); i++) {
      values.add(key.get(i).keyOf(keyRow, i));
    }
    return lookup.find(values).thenApply(rows -> rows);
  }

  @Override
  public void close() {
    // Flink also closes a function that failed to open.
    if (lookup != null) {
      lookup.close();
    }
  }

  /** Flink tells a connector nothing of the hint, but opens it from the hint's wrapper. */
  private static void refuseRetryHint() {
    if (StackWalker.getInstance()
        .walk(stack -> stack.anyMatch(f -> f.getClassName().contains("RetryableAsyncLookup")))) {
      throw new Fatal(
          "The retry of Flink's LOOKUP hint would take an outage for a miss. Remove it, and set %s."
              .formatted(LookupOptions.RETRY_MISS_FOR.key()));
    }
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
