package dev.flinkmysql.sql.operators;

import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.StreamExchangeMode;
import org.apache.flink.streaming.runtime.partitioner.GlobalPartitioner;

/**
 * In batch mode, has Flink write a stream to disk before anything reads it, whatever the shuffle
 * mode. So a join may read its inputs in any order. If the files are lost, Flink makes them again,
 * and restarts all that has read the old ones. In streaming mode no operator puts an input off.
 */
@Internal
public final class BlockingExchange {
  private BlockingExchange() {}

  /** The first subtask of each reader gets all records, in their order. */
  public static <T> DataStream<T> behind(DataStream<T> stream) {
    return new DataStream<>(
        stream.getExecutionEnvironment(),
        new PartitionTransformation<>(
            stream.getTransformation(), new GlobalPartitioner<>(), StreamExchangeMode.BATCH));
  }
}
