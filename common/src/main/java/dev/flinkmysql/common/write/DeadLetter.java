package dev.flinkmysql.common.write;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.kafka.Message;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/** A message that cannot be stored faithfully, and why. Flink serializes it as a POJO. */
@Internal
public record DeadLetter(Message message, String reason) {
  /** A message of this size fits into a MySQL packet of 16 MiB, together with its key. */
  public static final int MAX_BYTES = 8_000_000;

  static final int MAX_REASON = 1_000;

  public DeadLetter {
    byte[] raw = message.value();
    if (raw != null && raw.length > MAX_BYTES) {
      byte[] kept = Arrays.copyOf(raw, MAX_BYTES);
      message =
          new Message(message.topic(), message.partition(), message.offset(), message.key(), kept);
      reason = "(only the first %s bytes are kept) %s".formatted(MAX_BYTES, reason);
    }
    reason = reason.substring(0, Math.min(reason.length(), MAX_REASON));
  }

  /** The message's place and the reason, on one line. */
  public String describe() {
    return message.place() + ": " + Progress.oneLine(reason);
  }

  public long bytes() {
    return reason.length() + message.bytes();
  }
}
