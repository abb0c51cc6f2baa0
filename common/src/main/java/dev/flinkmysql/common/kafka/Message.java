package dev.flinkmysql.common.kafka;

import org.jspecify.annotations.Nullable;

/**
 * A Kafka message as it was sent, and where it stands. Flink serializes it as a POJO.
 *
 * @param value null for a tombstone
 */
@SuppressWarnings("ArrayRecordComponent")
public record Message(String topic, int partition, long offset, byte @Nullable [] value) {}
