package dev.flinkmysql.join;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.rows.ColumnValues;
import dev.flinkmysql.common.rows.DeadLetter;
import java.time.LocalDateTime;
import java.util.Optional;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/** Makes a click of each message, or a dead letter if its fields do not fit their columns. */
final class ClickParser extends ProcessFunction<Message, Click> {
  static final OutputTag<DeadLetter> BAD = new OutputTag<>("bad", Types.POJO(DeadLetter.class));

  /** Flink limits the clicks in flight by number only, so each must be small. */
  static final int MAX_CARRIED_BYTES = 16 << 10;

  private static final long serialVersionUID = 1L;

  private final Column userName;
  private final Column site;
  private final Column ts;
  private transient Counter clicks;
  private transient Counter tombstones;

  ClickParser(WideTable target) {
    userName = target.column("user_name");
    site = target.column("site");
    ts = target.column("ts");
  }

  @Override
  public void open(OpenContext context) {
    clicks = getRuntimeContext().getMetricGroup().counter("clicks");
    tombstones = getRuntimeContext().getMetricGroup().counter("tombstones");
  }

  @Override
  public void processElement(Message message, Context context, Collector<Click> out) {
    try {
      Optional<JsonObject> json = JsonObject.parse(message.value());
      if (json.isPresent()) {
        out.collect(click(message, json.get()));
        clicks.inc();
      } else {
        tombstones.inc();
      }
    } catch (BadRecord bad) {
      context.output(BAD, new DeadLetter(message, bad.reason()));
    }
  }

  private Click click(Message message, JsonObject json) throws BadRecord {
    return new Click(
        carried(message),
        optional(json, "user", userName),
        required(json, "site", site),
        LocalDateTime.parse(required(json, "time", ts).replace(' ', 'T')));
  }

  private static String required(JsonObject json, String field, Column column) throws BadRecord {
    String text = optional(json, field, column);
    if (text == null) {
      throw new BadRecord(field + ": the field is missing or null");
    }
    return text;
  }

  private static @Nullable String optional(JsonObject json, String field, Column column)
      throws BadRecord {
    JsonValue value = json.get(field);
    if (value == null || value.kind() == JsonValue.Kind.NULL) {
      return null;
    }
    if (value.kind() == JsonValue.Kind.NESTED) {
      throw new BadRecord(field + ": the field is an object or an array");
    }
    return (String) ColumnValues.convert(column, value);
  }

  /** Without its bytes, the dead letter of a rejected row holds the row's values instead. */
  private static Message carried(Message message) {
    return message.value() != null && message.value().length > MAX_CARRIED_BYTES
        ? new Message(message.topic(), message.partition(), message.offset(), null)
        : message;
  }
}
