package dev.flinkmysql.common.write;

import dev.flinkmysql.common.kafka.Message;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * A row on its way to a table. Its values are not converted until the transaction that stores them.
 *
 * @param delete whether it removes the row with its key. Only the key's values count then.
 * @param values one for each column of its {@link Batch}
 * @param origin the message that its dead letter keeps. Without one, the letter keeps the values.
 * @param bytes roughly what the row and its message take. A character counts as one byte.
 */
@Internal
@SuppressWarnings("ArrayRecordComponent")
public record InputRow(
    boolean delete, @Nullable Object[] values, @Nullable Message origin, long bytes) {
  public InputRow(boolean delete, @Nullable Object[] values, @Nullable Message origin) {
    this(delete, values, origin, BatchInsert.bytes(values) + (origin == null ? 0 : origin.bytes()));
  }
}
