package dev.flinkmysql.sql.operators;

import java.lang.reflect.Proxy;
import org.apache.flink.api.common.operators.ProcessingTimeService.ProcessingTimeCallback;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamTaskStateInitializer;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.tasks.ProcessingTimeService;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.operators.join.stream.AbstractStreamingJoinOperator;
import org.apache.flink.util.function.RunnableWithException;

/** Catches what an operator throws, and does with it what {@link Failures} decides. */
final class Guard extends Wrapper {
  private static final long serialVersionUID = 1L;

  private final Failures failures;

  Guard(StreamOperator<RowData> operator, Failures failures) {
    super(operator);
    this.failures = failures;
    failures.open(stock.getRuntimeContext());
    PrivateField.set(stock, "processingTimeService", guarded(stock.getProcessingTimeService()));
  }

  /** A timer calls the planner's operator directly, as for a window in processing time. */
  private Object guarded(ProcessingTimeService timers) {
    return Proxy.newProxyInstance(
        ProcessingTimeService.class.getClassLoader(),
        new Class<?>[] {ProcessingTimeService.class},
        (proxy, method, arguments) ->
            method.getName().equals("registerTimer")
                ? timers.registerTimer(
                    (Long) arguments[0],
                    time ->
                        run(() -> ((ProcessingTimeCallback) arguments[1]).onProcessingTime(time)))
                : method.invoke(timers, arguments));
  }

  /** Runs work that belongs to no single row, so its failure cannot be skipped. */
  private void run(RunnableWithException work) throws Exception {
    try {
      work.run();
    } catch (Exception e) {
      throw failures.stopOrRestart(e, 0, null);
    }
  }

  @Override
  public void initializeState(StreamTaskStateInitializer state) throws Exception {
    try {
      super.initializeState(state);
    } catch (Exception e) {
      // Any other failure here, such as that of the checkpoint's storage, is worth a restart.
      throw Failures.hasOtherTypes(e) ? failures.stopOrRestart(e, 0, null) : e;
    }
  }

  @Override
  public void open() throws Exception {
    run(super::open);
    if (stock instanceof AbstractStreamingJoinOperator) {
      SkippingCondition.installInJoin(stock, failures);
    }
  }

  @Override
  protected void row(int input, StreamRecord<RowData> record) throws Exception {
    RowData row = record.getValue();
    try {
      super.row(input, record);
    } catch (Exception e) {
      // A join has already stored its row, so only its condition can skip a failure.
      if (hasTwoInputs || !failures.skips(e, input, row)) {
        throw failures.stopOrRestart(e, input, row);
      }
    }
  }

  /** A window or a mini-batch does its work here, and before a checkpoint. */
  @Override
  protected void watermark(int input, Watermark mark) throws Exception {
    run(() -> super.watermark(input, mark));
  }

  /** Windows do not wait for an idle subtask, so it first emits the rows that it holds back. */
  @Override
  protected void status(int input, WatermarkStatus status) throws Exception {
    if (status.isIdle()) {
      prepareSnapshotPreBarrier(/* checkpoint= */ -1);
    }
    super.status(input, status);
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    run(() -> super.prepareSnapshotPreBarrier(checkpoint));
  }

  @Override
  public void close() throws Exception {
    failures.close();
    super.close();
  }
}
