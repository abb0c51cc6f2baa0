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
 */
record PartitionedByKey(DataStreamSinkProvider sink, KeyHash hash, Optional<Integer> writers)
    implements DataStreamSinkProvider {

  @Override
  public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> rows) {
    DataStream<RowData> partitioned =
        keepMaterializerId(rows).partitionCustom((key, subtasks) -> key % subtasks, hash);
    DataStreamSink<?> end = sink.consumeDataStream(context, partitioned);
    writers.ifPresent(end::setParallelism);
    return end;
  }

  /**
   * Flink derives the id of its upsert materializer from whether an operator is chained to it. In
   * older savepoints the writer is, so an operator that does nothing takes the writer's place.
   */
  private static DataStream<RowData> keepMaterializerId(DataStream<RowData> rows) {
    return rows.getTransformation().getName().startsWith("SinkMaterializer")
        ? rows.map(row -> row, rows.getType()).setParallelism(rows.getParallelism())
        : rows;
  }

  @Override
  public Optional<Integer> getParallelism() {
    return writers;
  }
}
