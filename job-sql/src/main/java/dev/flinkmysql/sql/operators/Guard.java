package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.kafka.BadMessageHandler;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Catches what an operator throws, and does with it what {@link Failures} decides. */
final class Guard extends Wrapper {
  private static final long serialVersionUID = 1L;

  private final Failures failures;

  /** It is null until the first letter, so that an operator without any opens no connection. */
  private transient @Nullable BadMessageHandler letters;

  Guard(StreamOperator<RowData> operator, Failures failures) {
    super(operator);
    this.failures = failures;
    failures.open(stock.getRuntimeContext());
  }

  @Override
  protected void row(int input, StreamRecord<RowData> record) throws Exception {
    RowData row = record.getValue();
    try {
      super.row(input, record);
    } catch (Exception e) {
      BadMessageHandler home = failures.skipping(e);
      if (home == null) {
        throw failures.stopOrRestart(e, input, row);
      }
      if (letters == null) {
        home.open(getMetricGroup());
        letters = home;
      }
      home.reject(failures.letter(input, row), Failures.reason(e));
    }
  }

  /** A window or a mini-batch does its work here, and before a checkpoint. */
  @Override
  protected void watermark(int input, Watermark mark) throws Exception {
    try {
      super.watermark(input, mark);
    } catch (Exception e) {
      throw failures.stopOrRestart(e, input, null);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    try {
      super.prepareSnapshotPreBarrier(checkpoint);
    } catch (Exception e) {
      throw failures.stopOrRestart(e, 0, null);
    }
    // A letter must be in MySQL before a checkpoint says that its row has been processed.
    if (letters != null) {
      letters.flush();
    }
  }

  @Override
  public void close() throws Exception {
    if (letters != null) {
      letters.close();
    }
    super.close();
  }
}
