package dev.flinkmysql.common.letters;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.DeadLetter;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The values for one row, as {@link ColumnValues} returns them, and the message that they came
 * from, which becomes the dead letter if MySQL rejects the row.
 */
@SuppressWarnings("ArrayRecordComponent")
@Internal
public record MessageRow(@Nullable Object[] values, Message origin) {

  /** Roughly what the row and its message take. A character counts as one byte. */
  public long bytes() {
    return BatchInsert.bytes(values) + origin.bytes();
  }

  /** A row that came without the bytes of a message is kept as a list of its values. */
  public DeadLetter rejected(String reason) {
    byte[] raw =
        origin.value() == null ? Arrays.deepToString(values).getBytes(UTF_8) : origin.value();
    return new DeadLetter(
        new Message(origin.topic(), origin.partition(), origin.offset(), origin.key(), raw),
        reason);
  }
}
