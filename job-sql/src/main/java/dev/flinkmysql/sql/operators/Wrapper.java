package dev.flinkmysql.sql.operators;

import java.io.Serializable;
import org.apache.flink.metrics.groups.OperatorMetricGroup;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.BoundedMultiInput;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorAttributes;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.operators.StreamTaskStateInitializer;
import org.apache.flink.streaming.api.operators.TwoInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.io.RecordProcessorUtils;
import org.apache.flink.streaming.runtime.streamrecord.LatencyMarker;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.tasks.ProcessingTimeServiceAware;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Stands in for a planner's operator with one or two inputs, and passes every call on to it. The
 * operator keeps its id and its state. A subclass overrides {@link #row}, {@link #watermark} or a
 * step of the life cycle. Those methods number the inputs 0 and 1.
 */
abstract class Wrapper
    implements OneInputStreamOperator<RowData, RowData>,
        TwoInputStreamOperator<RowData, RowData, RowData>,
        BoundedMultiInput {
  private static final long serialVersionUID = 1L;

  /** Wraps the operator of one subtask. */
  interface Maker extends Serializable {
    Wrapper around(StreamOperator<RowData> operator);
  }

  /** The planner's own operator, also if another wrapper stands between it and this one. */
  protected final AbstractStreamOperator<RowData> stock;

  protected final boolean hasTwoInputs;
  private final StreamOperator<RowData> next;
  private final transient ThrowingConsumer<StreamRecord<RowData>, Exception> first;
  private final transient ThrowingConsumer<StreamRecord<RowData>, Exception> second;

  Wrapper(StreamOperator<RowData> next) {
    this.next = next;
    stock = next instanceof Wrapper other ? other.stock : (AbstractStreamOperator<RowData>) next;
    hasTwoInputs = stock instanceof TwoInputStreamOperator;
    // These set the row's key, and then process the row.
    first =
        hasTwoInputs
            ? RecordProcessorUtils.getRecordProcessor1(two())
            : RecordProcessorUtils.getRecordProcessor(one());
    second = hasTwoInputs ? RecordProcessorUtils.getRecordProcessor2(two()) : first;
  }

  @SuppressWarnings("unchecked")
  private OneInputStreamOperator<RowData, RowData> one() {
    return (OneInputStreamOperator<RowData, RowData>) next;
  }

  @SuppressWarnings("unchecked")
  private TwoInputStreamOperator<RowData, RowData, RowData> two() {
    return (TwoInputStreamOperator<RowData, RowData, RowData>) next;
  }

  protected void row(int input, StreamRecord<RowData> record) throws Exception {
    (input == 0 ? first : second).accept(record);
  }

  protected void watermark(int input, Watermark mark) throws Exception {
    if (!hasTwoInputs) {
      one().processWatermark(mark);
    } else if (input == 0) {
      two().processWatermark1(mark);
    } else {
      two().processWatermark2(mark);
    }
  }

  protected void status(int input, WatermarkStatus status) throws Exception {
    if (!hasTwoInputs) {
      one().processWatermarkStatus(status);
    } else if (input == 0) {
      two().processWatermarkStatus1(status);
    } else {
      two().processWatermarkStatus2(status);
    }
  }

  /** Flink numbers the inputs from 1 here. */
  @Override
  public void endInput(int number) throws Exception {
    if (next instanceof BoundedOneInput bounded) {
      bounded.endInput();
    } else if (next instanceof BoundedMultiInput bounded) {
      bounded.endInput(number);
    }
  }

  @Override
  public final void processElement(StreamRecord<RowData> record) throws Exception {
    row(0, record);
  }

  @Override
  public final void processElement1(StreamRecord<RowData> record) throws Exception {
    row(0, record);
  }

  @Override
  public final void processElement2(StreamRecord<RowData> record) throws Exception {
    row(1, record);
  }

  @Override
  public final void processWatermark(Watermark mark) throws Exception {
    watermark(0, mark);
  }

  @Override
  public final void processWatermark1(Watermark mark) throws Exception {
    watermark(0, mark);
  }

  @Override
  public final void processWatermark2(Watermark mark) throws Exception {
    watermark(1, mark);
  }

  @Override
  public final void processWatermarkStatus(WatermarkStatus status) throws Exception {
    status(0, status);
  }

  @Override
  public final void processWatermarkStatus1(WatermarkStatus status) throws Exception {
    status(0, status);
  }

  @Override
  public final void processWatermarkStatus2(WatermarkStatus status) throws Exception {
    status(1, status);
  }

  @Override
  public void processLatencyMarker(LatencyMarker marker) throws Exception {
    stock.processLatencyMarker(marker);
  }

  @Override
  public void processLatencyMarker1(LatencyMarker marker) throws Exception {
    stock.processLatencyMarker(marker);
  }

  @Override
  public void processLatencyMarker2(LatencyMarker marker) throws Exception {
    stock.processLatencyMarker(marker);
  }

  @Override
  public void initializeState(StreamTaskStateInitializer state) throws Exception {
    next.initializeState(state);
  }

  @Override
  public void open() throws Exception {
    next.open();
  }

  @Override
  public void finish() throws Exception {
    next.finish();
  }

  @Override
  public void close() throws Exception {
    next.close();
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    next.prepareSnapshotPreBarrier(checkpoint);
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    next.notifyCheckpointComplete(checkpoint);
  }

  @Override
  public void notifyCheckpointAborted(long checkpoint) throws Exception {
    next.notifyCheckpointAborted(checkpoint);
  }

  @Override
  public OperatorSnapshotFutures snapshotState(
      long checkpoint, long time, CheckpointOptions options, CheckpointStreamFactory storage)
      throws Exception {
    return next.snapshotState(checkpoint, time, options, storage);
  }

  /** The key is set in {@link #row}, so that a failure to compute it passes through there. */
  @Override
  public void setKeyContextElement1(StreamRecord<?> record) {}

  @Override
  public void setKeyContextElement2(StreamRecord<?> record) {}

  @Override
  public void setCurrentKey(Object key) {
    next.setCurrentKey(key);
  }

  @Override
  public Object getCurrentKey() {
    return next.getCurrentKey();
  }

  @Override
  public OperatorMetricGroup getMetricGroup() {
    return next.getMetricGroup();
  }

  @Override
  public OperatorID getOperatorID() {
    return next.getOperatorID();
  }

  /** Makes the planner's operator as Flink would, and wraps it. */
  static final class Factory extends AbstractStreamOperatorFactory<RowData> {
    private static final long serialVersionUID = 1L;

    private final StreamOperatorFactory<RowData> planned;
    private final Maker wrapper;

    Factory(StreamOperatorFactory<RowData> planned, Maker wrapper) {
      this.planned = planned;
      this.wrapper = wrapper;
      setChainingStrategy(planned.getChainingStrategy());
    }

    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T extends StreamOperator<RowData>> T createStreamOperator(
        StreamOperatorParameters<RowData> parameters) {
      if (planned instanceof ProcessingTimeServiceAware aware) {
        aware.setProcessingTimeService(processingTimeService);
      }
      if (planned instanceof AbstractStreamOperatorFactory<?> factory) {
        factory.setMailboxExecutor(parameters.getMailboxExecutor());
      }
      return (T) wrapper.around(planned.createStreamOperator(parameters));
    }

    @Override
    public Class<Wrapper> getStreamOperatorClass(ClassLoader loader) {
      // This compiles generated code, so that a fault in it shows before the job starts.
      planned.getStreamOperatorClass(loader);
      return Wrapper.class;
    }

    @Override
    public OperatorAttributes getOperatorAttributes() {
      return planned.getOperatorAttributes();
    }
  }
}
