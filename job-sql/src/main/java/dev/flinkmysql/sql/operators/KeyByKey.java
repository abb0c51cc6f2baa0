package dev.flinkmysql.sql.operators;

import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.context.ExecutionContext;
import org.apache.flink.table.runtime.operators.aggregate.MiniBatchGroupAggFunction;
import org.apache.flink.table.runtime.operators.bundle.MapBundleFunction;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Finishes a one-phase aggregate's mini-batch one key at a time. When a key has only retractions
 * and no total, Flink's function returns, and so drops the rest of the keys that it was given.
 */
final class KeyByKey extends MapBundleFunction<RowData, List<RowData>, RowData, RowData> {
  private static final long serialVersionUID = 1L;

  private final MiniBatchGroupAggFunction planned;

  private KeyByKey(MiniBatchGroupAggFunction planned) {
    this.planned = planned;
  }

  static void installIfNeeded(Operator operator) {
    if (operator.function().orElse(null) instanceof MiniBatchGroupAggFunction planned) {
      Object bundles = ((SimpleOperatorFactory<RowData>) operator.factory()).getOperator();
      PrivateField.set(bundles, "function", new KeyByKey(planned));
    }
  }

  @Override
  public void open(ExecutionContext context) throws Exception {
    planned.open(context);
  }

  @Override
  public List<RowData> addInput(@Nullable List<RowData> rows, RowData row) throws Exception {
    return planned.addInput(rows, row);
  }

  @Override
  public void finishBundle(Map<RowData, List<RowData>> bundle, Collector<RowData> out)
      throws Exception {
    for (Map.Entry<RowData, List<RowData>> key : bundle.entrySet()) {
      planned.finishBundle(Map.of(key.getKey(), key.getValue()), out);
    }
  }

  @Override
  public void close() throws Exception {
    planned.close();
  }
}
