package dev.flinkmysql.sql.operators;

import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.IndexedCombinedWatermarkStatus;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.table.data.RowData;

/**
 * Keeps an operator's watermark through a restart. Flink starts it again from the beginning of
 * time, so a late row would open a closed window again, and overwrite its result.
 */
@Internal
public final class KeptWatermark extends Wrapper {
  private static final long serialVersionUID = 1L;

  /** The name of the state. It holds no rows, so an edit of the script may drop it. */
  public static final String STATE = "kept watermark";

  /** For each subtask, whether it was idle, and its watermark. */
  @SuppressWarnings("NullAway.Init")
  private transient ListState<Tuple2<Boolean, Long>> saved;

  private final transient IndexedCombinedWatermarkStatus inputs;
  private long restored = Long.MIN_VALUE;

  /** Leaves out the last watermark of stop --drain, after which every row would be late. */
  private long reached = Long.MIN_VALUE;

  KeptWatermark(StreamOperator<RowData> operator) {
    super(operator);
    inputs = IndexedCombinedWatermarkStatus.forInputsCount(hasTwoInputs ? 2 : 1);
  }

  static boolean isNeededBy(Operator operator) {
    return operator.kind().matches(".*Window.*|IntervalJoin|Temporal.*|OverAggregate|Match")
        || operator.description().contains("CURRENT_WATERMARK(");
  }

  @Override
  public void open() throws Exception {
    super.open();
    saved =
        stock
            .getOperatorStateBackend()
            .getUnionListState(
                new ListStateDescriptor<>(STATE, Types.TUPLE(Types.BOOLEAN, Types.LONG)));
    List<Tuple2<Boolean, Long>> subtasks =
        StreamSupport.stream(saved.get().spliterator(), false).toList();
    // Flink combines watermarks in the same way: the slowest subtask counts, unless it is idle.
    long combined =
        subtasks.stream()
            .filter(subtask -> !subtask.f0)
            .mapToLong(subtask -> subtask.f1)
            .min()
            .orElse(subtasks.stream().mapToLong(idle -> idle.f1).max().orElse(Long.MIN_VALUE));
    for (int input = 0; input < (hasTwoInputs ? 2 : 1); input++) {
      watermark(input, new Watermark(combined));
    }
    restored = combined;
  }

  @Override
  protected void watermark(int input, Watermark mark) throws Exception {
    if (mark.getTimestamp() > restored) {
      inputs.updateWatermark(input, mark.getTimestamp());
      noteProgress();
      super.watermark(input, mark);
    }
  }

  @Override
  protected void status(int input, WatermarkStatus status) throws Exception {
    inputs.updateStatus(input, status.isIdle());
    noteProgress();
    super.status(input, status);
  }

  private void noteProgress() {
    if (inputs.getCombinedWatermark() < Long.MAX_VALUE) {
      reached = inputs.getCombinedWatermark();
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    super.prepareSnapshotPreBarrier(checkpoint);
    saved.update(List.of(Tuple2.of(inputs.isIdle(), reached)));
  }

  /** Flink drops the last watermark of an idle source, so stop --drain would leave windows open. */
  @Override
  public void endInput(int number) throws Exception {
    status(number - 1, WatermarkStatus.ACTIVE);
    watermark(number - 1, Watermark.MAX_WATERMARK);
    super.endInput(number);
  }
}
