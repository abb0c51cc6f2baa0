package dev.flinkmysql.join.writer;

import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * Writes wide rows, or dead letters, at least once.
 *
 * @param checksLastRow whether the job stops if the row that it wrote last is gone
 */
record WideSink<T>(WideTable table, boolean checksLastRow)
    implements Sink<T>, SupportsWriterState<T, LastRow> {
  private static final long FLUSH_MILLIS = 100;

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return restoreWriter(context, List.of());
  }

  @Override
  public StatefulSinkWriter<T, LastRow> restoreWriter(
      WriterInitContext context, Collection<LastRow> state) {
    WideWriter<T> writer =
        new WideWriter<>(this, context, checksLastRow ? List.copyOf(state) : List.of());
    writer.sendEvery(FLUSH_MILLIS, context.getProcessingTimeService());
    return writer;
  }

  @Override
  public SimpleVersionedSerializer<LastRow> getWriterStateSerializer() {
    return LastRow.FORMAT;
  }
}
