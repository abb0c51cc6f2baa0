package dev.flinkmysql.common.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The dead letter of a row that came from no single message, such as a result of Flink SQL. It has
 * the topic {@code (row for TABLE)}, the partition -1, and a serial number in place of an offset.
 * Its message is a JSON object of the row's values, in which bytes stand as {@code {"hex": "ff"}}.
 */
@Internal
public final class RowLetters {
  public static final int PARTITION = -1;
  private static final JsonFactory JSON = new JsonFactory();

  /** The numbers follow the clock, and their random low bits keep two processes apart. */
  private static final AtomicLong SERIAL = new AtomicLong();

  private RowLetters() {}

  public static String topic(TableName table) {
    return "(row for " + table.name() + ")";
  }

  /** The letter keeps the row's message if there is one, and otherwise the row's values. */
  public static DeadLetter of(TableName table, List<String> columns, InputRow row, String reason) {
    Message origin = row.origin();
    return origin != null && origin.value() != null
        ? new DeadLetter(origin, reason)
        : of(table, origin, json(columns, row.values()), reason);
  }

  /** A letter that keeps this text, at the place of the origin if there is one. */
  public static DeadLetter of(
      TableName table, @Nullable Message origin, String text, String reason) {
    byte[] value = text.getBytes(UTF_8);
    if (origin != null) {
      return new DeadLetter(
          new Message(origin.topic(), origin.partition(), origin.offset(), origin.key(), value),
          reason);
    }
    long now = (System.currentTimeMillis() << 20) + ThreadLocalRandom.current().nextInt(1 << 20);
    long serial = SERIAL.updateAndGet(last -> Math.max(last + 1, now));
    return new DeadLetter(new Message(topic(table), PARTITION, serial, value), reason);
  }

  private static String json(List<String> columns, @Nullable Object[] values) {
    StringWriter text = new StringWriter();
    try (JsonGenerator json = JSON.createGenerator(text)) {
      json.writeStartObject();
      for (int i = 0; i < values.length; i++) {
        if (!Literals.DEFAULT.equals(values[i])) {
          json.writeFieldName(columns.get(i));
          write(json, values[i]);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  private static void write(JsonGenerator json, @Nullable Object value) throws IOException {
    if (value instanceof JsonValue field && field.kind() != JsonValue.Kind.STRING) {
      json.writeRawValue(field.text());
    } else if (value instanceof byte[] raw) {
      json.writeRawValue("{\"hex\":\"" + HexFormat.of().formatHex(raw) + "\"}");
    } else if (value == null
        || (value instanceof Number number && Double.isFinite(number.doubleValue()))) {
      // As in SQL, an exponent tells a DOUBLE from a DECIMAL.
      json.writeRawValue(
          value == null ? "null" : Literals.append(new StringBuilder(), value).toString());
    } else {
      json.writeString(value instanceof JsonValue field ? field.text() : value.toString());
    }
  }
}
