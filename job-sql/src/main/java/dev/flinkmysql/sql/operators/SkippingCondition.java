package dev.flinkmysql.sql.operators;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.common.functions.WrappingFunction;
import org.apache.flink.streaming.api.functions.async.CollectionSupplier;
import org.apache.flink.streaming.api.functions.async.ResultFuture;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.runtime.collector.TableFunctionResultFuture;
import org.apache.flink.table.runtime.generated.JoinCondition;

/** If the user skips a failure of a join's condition, that pair of rows does not match. */
final class SkippingCondition {
  private SkippingCondition() {}

  static void installInJoin(Object join, Failures failures) {
    Object withNullChecks = PrivateField.of(join, "joinCondition");
    JoinCondition planned = (JoinCondition) PrivateField.of(withNullChecks, "wrappedFunction");
    PrivateField.set(withNullChecks, "wrappedFunction", new OfJoin(planned, failures));
  }

  /** A lookup has a slot for each row that may wait in it, and each slot has its own condition. */
  @SuppressWarnings("unchecked")
  static void installInSlot(Object slot, Failures failures) {
    String field = "joinConditionResultFuture";
    var planned = (TableFunctionResultFuture<RowData>) PrivateField.of(slot, field);
    PrivateField.set(slot, field, new OfLookup(planned, failures));
  }

  private static final class OfJoin extends WrappingFunction<JoinCondition>
      implements JoinCondition {
    private static final long serialVersionUID = 1L;

    private final Failures failures;

    OfJoin(JoinCondition planned, Failures failures) {
      super(planned);
      this.failures = failures;
    }

    @Override
    public boolean apply(RowData left, RowData right) {
      try {
        return wrappedFunction.apply(left, right);
      } catch (RuntimeException e) {
        if (failures.skips(e, Failures.BOTH_INPUTS, new JoinedRowData(left, right))) {
          return false;
        }
        throw e;
      }
    }
  }

  /** Tests the looked-up rows one at a time, because Flink's code gives up at the first failure. */
  private static final class OfLookup extends TableFunctionResultFuture<RowData> {
    private static final long serialVersionUID = 1L;

    private final TableFunctionResultFuture<RowData> planned;
    private final Failures failures;

    OfLookup(TableFunctionResultFuture<RowData> planned, Failures failures) {
      this.planned = planned;
      this.failures = failures;
    }

    @Override
    @SuppressWarnings("unchecked")
    public void complete(Collection<RowData> found) {
      ResultFuture<RowData> result = (ResultFuture<RowData>) getResultFuture();
      List<RowData> matches = new ArrayList<>();
      planned.setInput(getInput());
      planned.setResultFuture(
          new ResultFuture<RowData>() {
            @Override
            public void complete(Collection<RowData> matching) {
              matches.addAll(matching);
            }

            @Override
            public void complete(CollectionSupplier<RowData> matching) {
              throw new UnsupportedOperationException("A condition passes a collection.");
            }

            @Override
            public void completeExceptionally(Throwable failure) {
              if (!(failure instanceof Exception e && failures.skips(e, 0, (RowData) getInput()))) {
                result.completeExceptionally(failure);
              }
            }
          });
      found.forEach(row -> planned.complete(List.of(row)));
      result.complete(matches);
    }

    @Override
    public void close() throws Exception {
      planned.close();
    }
  }
}
