package dev.flinkmysql.sql.operators;

import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.context.ExecutionContext;
import org.apache.flink.table.runtime.operators.aggregate.MiniBatchGroupAggFunction;
import org.apache.flink.table.runtime.operators.bundle.MapBundleFunction;
import org.apache.flink.table.runtime.operators.join.stream.MiniBatchStreamingJoinOperator;
import org.apache.flink.table.runtime.operators.join.stream.StreamingJoinOperator;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Mends the two operators that give wrong results only if mini-batches are on. */
final class MiniBatches {
  private MiniBatches() {}

  static void mend(Operator operator, Object function) {
    if (function instanceof MiniBatchGroupAggFunction planned) {
      Object bundles = ((SimpleOperatorFactory<RowData>) operator.factory()).getOperator();
      PrivateField.set(bundles, "function", new KeyByKey(planned));
    } else if (function instanceof MiniBatchStreamingJoinOperator join
        && operator.description().contains("OuterJoin]")) {
      operator.node().setOperatorFactory(SimpleOperatorFactory.of(rowByRow(join)));
    }
  }

  /**
   * An outer join in mini-batches assumes that both halves of an update match the same rows. With a
   * further condition they may not, and a row that loses its last match would vanish. The ordinary
   * join has the same state.
   */
  private static StreamingJoinOperator rowByRow(MiniBatchStreamingJoinOperator join) {
    return new StreamingJoinOperator(
        field(join, "leftType"),
        field(join, "rightType"),
        field(join, "generatedJoinCondition"),
        field(join, "leftInputSideSpec"),
        field(join, "rightInputSideSpec"),
        field(join, "leftIsOuter"),
        field(join, "rightIsOuter"),
        field(join, "filterNullKeys"),
        field(join, "leftStateRetentionTime"),
        field(join, "rightStateRetentionTime"));
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private static <T> T field(Object join, String name) {
    return (T) PrivateField.of(join, name);
  }

  /**
   * Finishes a one-phase aggregate's mini-batch one key at a time. When a key has only retractions
   * and no total, Flink's function returns, and so drops the rest of the keys that it was given.
   */
  private static final class KeyByKey
      extends MapBundleFunction<RowData, List<RowData>, RowData, RowData> {
    private static final long serialVersionUID = 1L;

    private final MiniBatchGroupAggFunction planned;

    private KeyByKey(MiniBatchGroupAggFunction planned) {
      this.planned = planned;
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
}
