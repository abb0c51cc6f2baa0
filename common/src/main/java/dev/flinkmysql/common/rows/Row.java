package dev.flinkmysql.common.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.kafka.Message;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The values for one row, as {@link ColumnValues} returns them, and the message that they came
 * from, which becomes the dead letter if MySQL rejects the row.
 */
@SuppressWarnings("ArrayRecordComponent")
public record Row(@Nullable Object[] values, Message origin) {
  /** In place of a value: the column's default. */
  public static final Object DEFAULT = Keyword.DEFAULT;

  private static final int BYTES_PER_VALUE = 16;

  private enum Keyword {
    DEFAULT
  }

  /** Roughly what the row and its message take. A character counts as one byte. */
  public long bytes() {
    long bytes = origin.value() == null ? 0 : origin.value().length;
    for (Object value : values) {
      bytes += BYTES_PER_VALUE;
      if (value instanceof String text) {
        bytes += text.length();
      } else if (value instanceof byte[] raw) {
        bytes += raw.length;
      }
    }
    return bytes;
  }

  /** A row that came without the bytes of a message is kept as a list of its values. */
  public DeadLetter rejected(String reason) {
    byte[] raw =
        origin.value() == null ? Arrays.deepToString(values).getBytes(UTF_8) : origin.value();
    return new DeadLetter(
        new Message(origin.topic(), origin.partition(), origin.offset(), raw), reason);
  }
}
