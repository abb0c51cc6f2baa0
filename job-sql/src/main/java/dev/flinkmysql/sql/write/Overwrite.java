package dev.flinkmysql.sql.write;

import dev.flinkmysql.common.write.BackgroundSession;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * INSERT OVERWRITE: one subtask streams the result into a {@link Replacement}, and commits that at
 * the end of the input. It is an operator, as a sink cannot report its counts with the job's
 * result.
 */
final class Overwrite extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<RowData, Void>, BoundedOneInput {
  private static final long serialVersionUID = 1L;

  private final InsertTarget target;
  private transient BackgroundSession lane;
  private transient List<@Nullable Object[]> rows;
  private transient long bytes;

  /** Only the lane's thread uses it. */
  private transient @Nullable Replacement replacement;

  @SuppressWarnings("NullAway.Init") // Flink calls open first.
  private Overwrite(InsertTarget target) {
    this.target = target;
  }

  static DataStreamSinkProvider provider(InsertTarget target) {
    return new DataStreamSinkProvider() {
      @Override
      public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> in) {
        return in.transform("Overwrite " + target.table().name(), Types.VOID, new Overwrite(target))
            .forceNonParallel()
            .sinkTo(new DiscardingSink<>())
            .setParallelism(1);
      }

      @Override
      public Optional<Integer> getParallelism() {
        return Optional.of(1);
      }
    };
  }

  @Override
  public void open() {
    lane = new BackgroundSession(target.mysql(), getMetricGroup().counter("retries"));
    rows = new ArrayList<>();
  }

  @Override
  public void processElement(StreamRecord<RowData> record) throws InterruptedException {
    @Nullable Object[] values = Rejections.valuesOrStop(target, record.getValue());
    rows.add(values);
    bytes += BatchInsert.bytes(values);
    if (bytes >= DirectSink.BATCH_BYTES) {
      send(unused -> {});
    }
  }

  @Override
  public void endInput() throws InterruptedException {
    send(
        staged -> {
          Replacement.Counts counts = staged.commit();
          count("rowsWritten", counts.written());
          count("rowsDeleted", counts.deleted());
        });
    try {
      lane.await();
    } catch (SQLException e) {
      throw Rejections.failure(target, e);
    }
  }

  private void count(String name, long number) {
    getRuntimeContext().getLongCounter(name).add(number);
  }

  /** An outage is waited out until the first row. After that, the staged rows go with it. */
  private void send(ThrowingConsumer<Replacement, SQLException> then) throws InterruptedException {
    List<@Nullable Object[]> batch = rows;
    rows = new ArrayList<>();
    bytes = 0;
    try {
      lane.start(
          session -> {
            Replacement staged =
                replacement != null
                    ? replacement
                    : session.call(c -> Replacement.begin(c, target.table(), target.columns()));
            replacement = staged;
            staged.add(batch);
            then.accept(staged);
          });
    } catch (SQLException e) {
      throw Rejections.failure(target, e);
    }
  }

  @Override
  public void close() throws Exception {
    // Flink also closes an operator that it has not opened.
    if (lane != null) {
      lane.close();
    }
    super.close();
  }
}
