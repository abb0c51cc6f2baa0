/** A Kafka topic as a source of raw, committed messages. */
@NullMarked
package dev.flinkmysql.common.kafka;

import org.jspecify.annotations.NullMarked;
