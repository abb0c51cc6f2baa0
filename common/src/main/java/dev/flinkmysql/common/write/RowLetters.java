package dev.flinkmysql.common.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.values.Numbers;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The dead letter of a row that came from no single message. It has the partition -1, and a serial
 * number in place of an offset. Its message is a JSON object of the row's unconverted values, in
 * which bytes stand as {@code {"hex": "ff"}}.
 *
 * <p>A row of Flink SQL has the topic {@code (row for TABLE)}, and can be read back. A row of a
 * Java program has {@code (record for TABLE)}, because only that program knows how to write it.
 */
@Internal
public final class RowLetters {
  private static final int PARTITION = -1;
  private static final Pattern SQL_TOPIC = Pattern.compile("(?s)\\(row for (.+)\\)(~\\w+)?");
  private static final Pattern HALF_OF_A_PAIR = Pattern.compile("\\p{Cs}");
  private static final Pattern BYTES = Pattern.compile("\\{\"hex\": ?\"(\\p{XDigit}*)\"}");
  private static final JsonFactory JSON = new JsonFactory();

  /** The numbers follow the clock, and their random low bits keep two processes apart. */
  private static final AtomicLong SERIAL = new AtomicLong();

  private RowLetters() {}

  /** The table that letters with this topic are for, or null if they are no rows of Flink SQL. */
  public static @Nullable String sqlTarget(String topic) {
    Matcher matcher = SQL_TOPIC.matcher(topic);
    return matcher.matches() ? matcher.group(1) : null;
  }

  /** The letter keeps the row's message if there is one, and otherwise the row's values. */
  public static DeadLetter of(
      TableName table, ValueRule rule, List<String> columns, InputRow row, String reason) {
    Message origin = row.origin();
    return origin != null && origin.value() != null
        ? new DeadLetter(origin, reason)
        : of(table, rule, origin, json(columns, row.values()), reason);
  }

  /** A letter that keeps this text, at the place of the origin if there is one. */
  public static DeadLetter of(
      TableName table, ValueRule rule, @Nullable Message origin, String text, String reason) {
    byte[] value = text.getBytes(UTF_8);
    if (origin != null) {
      return new DeadLetter(
          new Message(origin.topic(), origin.partition(), origin.offset(), origin.key(), value),
          reason);
    }
    long now = (System.currentTimeMillis() << 20) + ThreadLocalRandom.current().nextInt(1 << 20);
    long serial = SERIAL.updateAndGet(last -> Math.max(last + 1, now));
    String topic = (rule == ValueRule.SQL ? "(row for " : "(record for ") + table.name() + ")";
    return new DeadLetter(new Message(topic, PARTITION, serial, value), reason);
  }

  /** The row of a letter from Flink SQL. A time stays text, which is fitted to the same value. */
  public static Batch read(Message letter) throws BadRecord {
    JsonObject json =
        JsonObject.parseAnySize(Objects.requireNonNullElse(letter.value(), new byte[0]));
    @Nullable Object[] values = new Object[json.names().size()];
    for (int i = 0; i < values.length; i++) {
      String text = json.value(i).text();
      values[i] =
          switch (json.value(i).kind()) {
            case NULL -> null;
            case STRING -> text;
            case BOOLEAN -> text.equals("true") ? 1L : 0L;
            case NUMBER ->
                text.matches(".*[eE].*") ? (Object) Double.valueOf(text) : Numbers.parse(text);
            case NESTED -> bytes(json.names().get(i), text);
          };
    }
    return new Batch(json.names(), List.of(new InputRow(false, values, null)));
  }

  private static byte[] bytes(String column, String nested) throws BadRecord {
    Matcher hex = BYTES.matcher(nested);
    if (!hex.matches() || hex.group(1).length() % 2 > 0) {
      throw new BadRecord(column + ": write bytes as {\"hex\": \"ff\"}, and JSON as a string");
    }
    return HexFormat.of().parseHex(hex.group(1));
  }

  /** The message of a letter for these values. */
  public static String json(List<String> columns, @Nullable Object[] values) {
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
    // In UTF-8, half of a surrogate pair would become a question mark, which a replay would store.
    return HALF_OF_A_PAIR
        .matcher(text.toString())
        .replaceAll(half -> "\\\\u%04x".formatted((int) half.group().charAt(0)));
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
