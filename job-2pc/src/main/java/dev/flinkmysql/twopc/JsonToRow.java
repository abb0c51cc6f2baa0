package dev.flinkmysql.twopc;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.EpochUnit;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.twopc.bookkeeping.SeenColumns;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.sink.MessageMapping;
import dev.flinkmysql.twopc.sink.Target;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** The business step: each column takes the field of its name. The replay uses it too. */
final class JsonToRow implements MessageMapping {
  private static final long serialVersionUID = 2L;

  /**
   * The columns of the job's start, and those that it has filled since. They stay here when the
   * table loses them. The sink then waits, since a renamed column's values would be left out.
   */
  private final Set<String> known;

  private final List<String> firstColumns;

  private final boolean takesNewColumns;
  private final @Nullable String offsetColumn;
  private final @Nullable EpochUnit epochUnit;

  /** Null unless an upsert could overwrite a column that the user has not named. */
  private final @Nullable SinkId sinkOfSeenColumns;

  private final UnknownFields unknown = new UnknownFields();
  private transient @Nullable FieldMatcher matcher;
  private transient @Nullable List<Object> matched;

  JsonToRow(Target target, SinkOptions options) {
    firstColumns = Column.names(target.columns());
    known = new LinkedHashSet<>(firstColumns);
    takesNewColumns = options.columns().isEmpty();
    offsetColumn =
        options.offsetColumn() == null ? null : target.column(options.offsetColumn()).name();
    epochUnit = options.epochUnit();
    sinkOfSeenColumns =
        takesNewColumns && options.upsert() != null ? options.history().sink() : null;
  }

  @Override
  public void open(MetricGroup metrics) {
    unknown.open(metrics);
  }

  @Override
  public void createTables(Connection connection) throws SQLException {
    if (sinkOfSeenColumns != null) {
      new SeenColumns(sinkOfSeenColumns).create(connection);
    }
  }

  @Override
  public Batch rows(Connection connection, Table definition, List<Message> messages)
      throws SQLException {
    List<String> columns = columns(definition);
    List<String> withFields = columns.stream().filter(name -> !name.equals(offsetColumn)).toList();
    if (matcher == null || !List.of(definition, columns).equals(matched)) {
      matcher = new FieldMatcher(withFields, Column.names(definition.columns()));
      matched = List.of(definition, columns);
    }
    List<Boolean> hasDate =
        columns.stream()
            .map(name -> definition.column(name).filter(Column::hasDate).isPresent())
            .toList();
    List<InputRow> rows = new ArrayList<>();
    List<DeadLetter> letters = new ArrayList<>();
    for (Message message : messages) {
      try {
        JsonObject json = JsonObject.parse(message.value()).orElse(null);
        if (json != null) {
          @Nullable JsonValue[] fields =
              matcher.fields(json, names -> unknown.note(message, names));
          rows.add(new InputRow(false, values(message, fields, columns, hasDate), message));
        }
      } catch (BadRecord bad) {
        letters.add(new DeadLetter(message, bad.reason()));
      }
    }
    return new Batch(columns, rows, letters, noteFields(connection, columns, rows));
  }

  private List<String> columns(Table definition) {
    Stream<String> added =
        Column.names(definition.writableColumns()).stream()
            .filter(name -> takesNewColumns && known.stream().noneMatch(name::equalsIgnoreCase));
    // The batches of one transaction must have their columns in the same order.
    Stream<String> later = Stream.concat(known.stream().skip(firstColumns.size()), added);
    return Stream.concat(firstColumns.stream(), later.sorted()).toList();
  }

  private Object[] values(
      Message message, @Nullable JsonValue[] fields, List<String> columns, List<Boolean> hasDate)
      throws BadRecord {
    Object[] values = new Object[columns.size()];
    int next = 0;
    for (int i = 0; i < values.length; i++) {
      // An offset and a time go as fields, because a Long or an Instant would be rounded to fit.
      JsonValue field =
          columns.get(i).equals(offsetColumn)
              ? new JsonValue(JsonValue.Kind.NUMBER, Long.toString(message.offset()))
              : fields[next++];
      if (field != null
          && hasDate.get(i)
          && EpochUnit.read(epochUnit, columns.get(i), field) instanceof Instant counted) {
        field = new JsonValue(JsonValue.Kind.STRING, counted.toString());
      }
      values[i] = field == null ? Literals.DEFAULT : field;
    }
    return values;
  }

  /** Returns the columns that an upsert must leave alone. */
  private Set<String> noteFields(Connection connection, List<String> columns, List<InputRow> rows)
      throws SQLException {
    List<String> withField = new ArrayList<>();
    List<String> others = new ArrayList<>();
    for (int i = 0; i < columns.size(); i++) {
      int position = i;
      boolean hasField = rows.stream().anyMatch(row -> row.values()[position] instanceof JsonValue);
      (hasField ? withField : others).add(columns.get(i));
    }
    known.addAll(withField);
    return sinkOfSeenColumns == null
        ? Set.of()
        : new SeenColumns(sinkOfSeenColumns).neverSeen(connection, withField, others);
  }
}
