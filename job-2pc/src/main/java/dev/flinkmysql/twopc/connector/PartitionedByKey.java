package dev.flinkmysql.twopc.connector;

import java.util.Optional;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.data.RowData;

/**
 * Sends keys that MySQL takes for equal to the same subtask of a sink. When alice is renamed to
 * ALICE, the old row must be deleted before the new one fits, and only a writer that gets both
 * changes can see to that. Each key's changes come from one subtask, so they keep their order.
 *
 * @param stableIds whether the program gives ids to its operators. If not, Flink derives them from
 *     the job's graph, and a savepoint opens only while the same operators are chained.
 */
record PartitionedByKey(
    DataStreamSinkProvider sink, KeyHash hash, Optional<Integer> writers, boolean stableIds)
    implements DataStreamSinkProvider {

  @Override
  public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> rows) {
    boolean afterMaterializer = rows.getTransformation().getName().startsWith("SinkMaterializer");
    boolean keepsOneWriter = afterMaterializer && !stableIds;
    if (keepsOneWriter) {
      // Older savepoints have one materializer, with the writer chained to it.
      rows.getTransformation().setParallelism(1);
    }
    if (keepsOneWriter || writers.orElse(rows.getParallelism()) == 1) {
      return sink.consumeDataStream(context, rows).setParallelism(1);
    }
    DataStreamSink<?> end =
        sink.consumeDataStream(context, rows.partitionCustom((key, count) -> key % count, hash));
    writers.ifPresent(end::setParallelism);
    return end;
  }

  @Override
  public Optional<Integer> getParallelism() {
    return writers;
  }
}
