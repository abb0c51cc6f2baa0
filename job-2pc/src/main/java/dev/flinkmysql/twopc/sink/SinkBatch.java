package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.write.Batch;
import org.jspecify.annotations.Nullable;

/**
 * A batch, and the positions that commit with it.
 *
 * @param records if it names no column, its rows are messages for a {@link MessageMapping}
 * @param reached the positions after these messages, skipped ones included, if they came from Kafka
 */
record SinkBatch(Batch records, @Nullable TopicPositions reached) {}
