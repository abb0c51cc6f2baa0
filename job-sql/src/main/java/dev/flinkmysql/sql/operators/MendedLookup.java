package dev.flinkmysql.sql.operators;

import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.util.FunctionUtils;
import org.apache.flink.streaming.api.datastream.AsyncDataStream.OutputMode;
import org.apache.flink.streaming.api.functions.async.AsyncFunction;
import org.apache.flink.streaming.api.functions.async.CollectionSupplier;
import org.apache.flink.streaming.api.functions.async.ResultFuture;
import org.apache.flink.streaming.api.functions.async.RichAsyncFunction;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.operators.async.AsyncWaitOperator;
import org.apache.flink.streaming.api.operators.async.AsyncWaitOperatorFactory;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.streaming.util.retryable.AsyncRetryStrategies;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * The planner's asynchronous lookup function, with two additions. It reports a failing join
 * condition to {@link Failures}. And on a changelog, it answers each row with one record for {@link
 * LookupMemory}, also if the row has no match.
 *
 * <p>A user's asynchronous function runs in the same kind of operator, and is wrapped as well.
 */
final class MendedLookup extends RichAsyncFunction<RowData, RowData> {
  private static final long serialVersionUID = 1L;

  /** Tells which row of the changelog this is. It is called on the task's thread. */
  interface Identifier extends Serializable {
    @Nullable UUID of(RowData row);
  }

  private final AsyncFunction<RowData, RowData> planned;
  private final Failures failures;
  private final @Nullable Identifier identifier;

  private MendedLookup(
      AsyncFunction<RowData, RowData> planned, Failures failures, @Nullable Identifier identifier) {
    this.planned = planned;
    this.failures = failures;
    this.identifier = identifier;
  }

  /**
   * @param drains whether no row may wait in the lookup at a checkpoint, or once its input is idle
   * @param identifier null unless a {@link LookupMemory} follows
   */
  static void install(
      Operator lookup, Failures failures, boolean drains, @Nullable Identifier identifier) {
    Object stock = lookup.factory();
    @SuppressWarnings("unchecked")
    var planned = (AsyncFunction<RowData, RowData>) PrivateField.of(stock, "asyncFunction");
    MendedLookup function = new MendedLookup(planned, failures, identifier);
    if (drains) {
      long timeout = (Long) PrivateField.of(stock, "timeout");
      int capacity = (Integer) PrivateField.of(stock, "capacity");
      lookup.node().setOperatorFactory(new Draining(function, timeout, capacity));
    } else {
      PrivateField.set(stock, "asyncFunction", function);
    }
  }

  @Override
  public void open(OpenContext context) throws Exception {
    failures.open(getRuntimeContext());
    FunctionUtils.setFunctionRuntimeContext(planned, getRuntimeContext());
    FunctionUtils.openFunction(planned, context);
    if (failures.maySkip()) {
      slots().forEach(slot -> SkippingCondition.installInSlot(slot, failures));
    }
  }

  private List<?> slots() {
    return (List<?>) PrivateField.of(planned, "allResultFutures");
  }

  @Override
  public void asyncInvoke(RowData row, ResultFuture<RowData> result) {
    Answer answer = new Answer(row, identifier == null ? null : identifier.of(row), result);
    try {
      planned.asyncInvoke(row, answer);
    } catch (Exception e) {
      // The part of a LEFT JOIN's condition that needs no looked-up row is tested first.
      if (failures.skips(e, 0, row)) {
        answer.completeWithoutMatch();
      } else {
        answer.completeExceptionally(e);
      }
    }
  }

  @Override
  public void close() throws Exception {
    FunctionUtils.closeFunction(planned);
    failures.close();
  }

  private final class Answer implements ResultFuture<RowData> {
    private final RowData row;
    private final @Nullable UUID identity;
    private final ResultFuture<RowData> result;

    Answer(RowData row, @Nullable UUID identity, ResultFuture<RowData> result) {
      this.row = row;
      this.identity = identity;
      this.result = result;
    }

    @Override
    public void complete(Collection<RowData> joined) {
      result.complete(
          identifier == null
              ? joined
              : List.of(LookupMemory.answer(row.getRowKind(), identity, joined)));
    }

    @Override
    public void complete(CollectionSupplier<RowData> joined) {
      // Only an asynchronous function of the user's answers in this way, and it has no memory.
      result.complete(joined);
    }

    @Override
    public void completeExceptionally(Throwable failure) {
      // A stop of the lookup itself, such as for a missing column, already says what to do.
      result.completeExceptionally(
          failure instanceof Exception own && !Failures.isStop(own)
              ? failures.stopOrRestart(own, 0, row)
              : failure);
    }

    /** The planner's function has a fixed number of slots, and frees one only by completing it. */
    private void completeWithoutMatch() {
      for (Object slot : slots()) {
        if (equals(PrivateField.orNull(slot, "realOutput"))) {
          ((ResultFuture<?>) slot).complete(List.of());
        }
      }
    }
  }

  /**
   * Finishes all lookups before a checkpoint. Flink would store the waiting rows, and so could put
   * the two halves of an update on both sides of the checkpoint. The sink would commit a delete.
   */
  private static final class Draining extends AsyncWaitOperatorFactory<RowData, RowData> {
    private static final long serialVersionUID = 1L;

    private final MendedLookup function;
    private final long timeout;
    private final int capacity;

    Draining(MendedLookup function, long timeout, int capacity) {
      super(function, timeout, capacity, OutputMode.ORDERED);
      this.function = function;
      this.timeout = timeout;
      this.capacity = capacity;
    }

    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T extends StreamOperator<RowData>> T createStreamOperator(
        StreamOperatorParameters<RowData> parameters) {
      return (T)
          new AsyncWaitOperator<RowData, RowData>(
              parameters,
              function,
              timeout,
              capacity,
              OutputMode.ORDERED,
              AsyncRetryStrategies.NO_RETRY_STRATEGY,
              processingTimeService,
              getMailboxExecutor()) {
            private static final long serialVersionUID = 1L;

            @Override
            public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
              // Without a retry strategy, this only waits until no row is left.
              endInput();
            }

            /** Idleness would overtake the last rows of a history, and so make them late. */
            @Override
            public void processWatermarkStatus(WatermarkStatus status) throws Exception {
              endInput();
              super.processWatermarkStatus(status);
            }
          };
    }
  }
}
