package dev.flinkmysql.twopc;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.rows.Row;
import dev.flinkmysql.twopc.sink.RowMapping;
import dev.flinkmysql.twopc.sink.Target;
import java.util.List;
import java.util.Optional;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** The business step: each column takes the field of its name, in any letter case. */
final class JsonToRow implements RowMapping<Message> {
  private static final long serialVersionUID = 1L;

  private final List<String> fields;
  private final int offsetIndex;
  private final UnknownFields unknown;

  JsonToRow(Target target, @Nullable String offsetColumn) {
    fields = target.columns().stream().map(Column::name).toList();
    offsetIndex = offsetColumn == null ? -1 : target.columns().indexOf(target.column(offsetColumn));
    unknown = new UnknownFields(fields);
  }

  @Override
  public void open(MetricGroup metrics) {
    unknown.open(metrics);
  }

  @Override
  public @Nullable Object @Nullable [] map(Message message) throws BadRecord {
    Optional<JsonObject> json = JsonObject.parse(message.value());
    if (json.isEmpty()) {
      return null;
    }
    unknown.note(json.get());
    Object[] values = new Object[fields.size()];
    for (int i = 0; i < values.length; i++) {
      Object value = i == offsetIndex ? (Object) message.offset() : json.get().get(fields.get(i));
      values[i] = value == null ? Row.DEFAULT : value;
    }
    return values;
  }
}
