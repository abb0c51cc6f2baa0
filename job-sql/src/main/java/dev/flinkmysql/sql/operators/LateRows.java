package dev.flinkmysql.sql.operators;

import java.time.ZoneId;
import org.apache.flink.api.common.eventtime.IndexedCombinedWatermarkStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.operators.aggregate.window.LocalSlicingWindowAggOperator;
import org.apache.flink.table.runtime.operators.join.interval.RowTimeIntervalJoin;
import org.apache.flink.table.runtime.operators.window.tvf.common.ClockService;
import org.apache.flink.table.runtime.operators.window.tvf.slicing.SliceAssigner;
import org.apache.flink.table.runtime.util.TimeWindowUtil;

/** Makes Flink's metric of late rows count every row, in the two operators where it does not. */
final class LateRows {
  private LateRows() {}

  static void countIfNeeded(Operator operator, Object function) {
    if (function instanceof LocalSlicingWindowAggOperator) {
      operator.wrap(BeforeWindow::new);
    } else if (function instanceof RowTimeIntervalJoin) {
      int left = (Integer) PrivateField.of(function, "leftTimeIdx");
      int right = (Integer) PrivateField.of(function, "rightTimeIdx");
      operator.wrap(join -> new InIntervalJoin(join, new int[] {left, right}));
    }
  }

  /**
   * The first phase of a window sums rows up, and the second counts a late sum as one row. So each
   * row that may be late is sent on at once, as a sum of its own.
   */
  private static final class BeforeWindow extends Wrapper {
    private static final long serialVersionUID = 1L;

    private final SliceAssigner slices;
    private final ZoneId zone;
    private long watermark = Long.MIN_VALUE;

    BeforeWindow(StreamOperator<RowData> operator) {
      super(operator);
      slices = (SliceAssigner) PrivateField.of(stock, "sliceAssigner");
      zone = (ZoneId) PrivateField.of(stock, "shiftTimezone");
    }

    @Override
    protected void watermark(int input, Watermark mark) throws Exception {
      watermark = mark.getTimestamp();
      super.watermark(input, mark);
    }

    @Override
    protected void row(int input, StreamRecord<RowData> record) throws Exception {
      long end = slices.assignSliceEnd(record.getValue(), ClockService.ofSystem());
      super.row(input, record);
      if (TimeWindowUtil.isWindowFired(end, watermark, zone)) {
        // This serves as a flush, which is all that this operator does before a checkpoint.
        stock.prepareSnapshotPreBarrier(0);
      }
    }
  }

  /** An interval join has no such metric. A row is late if some of its matches may be gone. */
  private static final class InIntervalJoin extends Wrapper {
    private static final long serialVersionUID = 1L;

    private final int[] timeFields;
    private final transient Counter late;
    private final transient IndexedCombinedWatermarkStatus inputs;

    InIntervalJoin(StreamOperator<RowData> operator, int[] timeFields) {
      super(operator);
      this.timeFields = timeFields;
      late = getMetricGroup().counter("numLateRecordsDropped");
      inputs = (IndexedCombinedWatermarkStatus) PrivateField.of(stock, "combinedWatermark");
    }

    @Override
    protected void row(int input, StreamRecord<RowData> record) throws Exception {
      if (record.getValue().getLong(timeFields[input]) < inputs.getCombinedWatermark()) {
        late.inc();
      }
      super.row(input, record);
    }
  }
}
