package dev.flinkmysql.twopc;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.EpochUnit;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.twopc.message.FieldMatcher;
import dev.flinkmysql.twopc.sink.RowMapping;
import dev.flinkmysql.twopc.sink.Target;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** The business step: each column takes the field of its name. The replay uses it too. */
final class JsonToRow implements RowMapping<Message> {
  private static final long serialVersionUID = 1L;

  private final List<Column> columns;
  private final @Nullable Column offsetColumn;
  private final @Nullable EpochUnit epochUnit;
  private final FieldMatcher matcher;

  JsonToRow(Target target, SinkOptions options) {
    columns = target.columns();
    offsetColumn = Optional.ofNullable(options.offsetColumn()).map(target::column).orElse(null);
    epochUnit = options.epochUnit();
    matcher =
        new FieldMatcher(
            columns.stream().filter(c -> !c.equals(offsetColumn)).map(Column::name).toList(),
            target.table().columns().stream().map(Column::name).toList());
  }

  @Override
  public void open(MetricGroup metrics) {
    matcher.open(metrics);
  }

  @Override
  public @Nullable Object @Nullable [] map(Message message) throws BadRecord {
    Optional<JsonObject> json = JsonObject.parse(message.value());
    if (json.isEmpty()) {
      return null;
    }
    @Nullable JsonValue[] fields = matcher.fields(json.get());
    Object[] values = new Object[columns.size()];
    int next = 0;
    for (int i = 0; i < values.length; i++) {
      Column column = columns.get(i);
      // The offset goes as a field, because a Long would be rounded to fit its column.
      values[i] =
          column.equals(offsetColumn)
              ? new JsonValue(JsonValue.Kind.NUMBER, Long.toString(message.offset()))
              : value(column, fields[next++]);
    }
    return values;
  }

  private Object value(Column column, @Nullable JsonValue field) throws BadRecord {
    if (field == null) {
      return Literals.DEFAULT;
    }
    // It stays a JsonValue, because an Instant would be rounded to fit its column.
    return column.hasDate()
            && EpochUnit.read(epochUnit, column.name(), field) instanceof Instant counted
        ? new JsonValue(JsonValue.Kind.STRING, counted.toString())
        : field;
  }
}
