package dev.flinkmysql.join.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.EpochUnit;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.json.JsonValue.Kind;
import dev.flinkmysql.common.kafka.JsonFields;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.values.Times;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Adds the join's limits and {@code kafka.epoch-unit}, and notes which fields were read. */
@Internal
public final class MessageFields extends JsonFields {
  /** Flink SQL sees a BigDecimal as DECIMAL(38, 18). */
  private static final int SQL_SCALE = 18;

  private static final int SQL_WHOLE_DIGITS = 20;

  private final @Nullable EpochUnit epochUnit;
  private final long longestText;
  private final Map<String, JsonValue> fieldsRead = new LinkedHashMap<>();

  MessageFields(Message origin, JsonObject json, @Nullable EpochUnit epochUnit, long longestText) {
    super(origin, json);
    this.epochUnit = epochUnit;
    this.longestText = longestText;
  }

  /** Whether {@link #instant} moved this field to UTC, which a LocalDateTime cannot tell. */
  public static boolean isInstant(Message message, String field) throws BadRecord {
    JsonObject json = JsonObject.parse(message.value()).orElse(null);
    JsonValue value = json == null ? null : json.get(field);
    try {
      return value == null || Times.parse(value.text()) instanceof Instant;
    } catch (BadRecord countedFrom1970) {
      return true;
    }
  }

  @Override
  public String text(String field) throws BadRecord {
    if (value(field).text().length() > longestText) {
      throw new BadRecord(field + ": the text is too long for every column");
    }
    return super.text(field);
  }

  @Override
  public BigDecimal decimal(String field) throws BadRecord {
    BigDecimal number = super.decimal(field).stripTrailingZeros();
    if (number.scale() > SQL_SCALE || number.precision() - number.scale() > SQL_WHOLE_DIGITS) {
      throw new BadRecord("%s: '%.60s' has too many digits".formatted(field, value(field).text()));
    }
    return number;
  }

  @Override
  public Instant instant(String field) throws BadRecord {
    return EpochUnit.read(epochUnit, field, value(field)) instanceof Instant counted
        ? counted
        : super.instant(field);
  }

  @Override
  protected JsonValue value(String field) throws BadRecord {
    JsonValue value = super.value(field);
    fieldsRead.put(field, value);
    return value;
  }

  /** A JSON object of the fields that were read so far. */
  byte[] fieldsReadAsJson() {
    StringJoiner object = new StringJoiner(", ", "{", "}");
    fieldsRead.forEach(
        (field, value) -> {
          String text = value.kind() == Kind.STRING ? quote(value.text()) : value.text();
          object.add(quote(field) + ": " + text);
        });
    return object.toString().getBytes(UTF_8);
  }

  private static String quote(String text) {
    return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
  }
}
