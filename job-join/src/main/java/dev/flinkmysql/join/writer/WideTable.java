package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.json.EpochUnit;
import dev.flinkmysql.common.kafka.JsonFields.Mapper;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.letters.MessageBatch;
import dev.flinkmysql.common.letters.MessageInsert;
import dev.flinkmysql.common.letters.MessageRow;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.DeadLetters;
import dev.flinkmysql.join.message.MessageParser;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.jspecify.annotations.Nullable;

/** The target and its {@code dead_letters}: how they are made, checked and written. */
@Internal
public record WideTable(
    MySql mysql, List<WideColumn> columns, TopicLabel label, MessageInsert insert)
    implements Serializable {

  public static final ConfigOption<Boolean> ALLOW_DELETES =
      ConfigOptions.key("target.allow-deletes")
          .booleanType()
          .defaultValue(false)
          .withDescription(
              "Continue if the row that the job wrote last is gone. The job then does not notice a restored backup.");

  /** Creates both tables if they are missing, and refuses those that the job cannot write. */
  public static WideTable prepare(
      MySql mysql, String name, List<WideColumn> columns, KafkaTopic topic) {
    TableName target = TableName.parse(name, mysql.database());
    String definition =
        "(%s, %s) ENGINE = InnoDB CHARSET = utf8mb4"
            .formatted(
                columns.stream().map(WideColumn::definition).collect(Collectors.joining(", ")),
                OffsetKey.DEFINITION);
    return mysql.check(
        connection -> {
          Table table = Privilege.createIfMissing(connection, target, definition);
          check(connection, table, columns);
          List<Column> written = new ArrayList<>();
          List<Column> fromMessage = new ArrayList<>();
          for (WideColumn wanted : columns) {
            Column column = table.column(wanted.name()).orElseThrow();
            written.add(column);
            if (wanted.isFromMessage()) {
              fromMessage.add(column);
            }
          }
          written.addAll(OffsetKey.columns(table));
          DeadLetters letters =
              DeadLetters.beside(connection, target, "join " + target.name()).withReplays();
          List<String> onReplay = List.of(OffsetKey.keepFirst(target, fromMessage));
          return new WideTable(
              mysql,
              columns,
              TopicLabel.choose(connection, table, topic),
              new MessageInsert(table, written, onReplay, letters));
        });
  }

  /** The parser of the messages for this table, which counts its records in a metric. */
  public <T> MessageParser<T> parser(
      String metric, Mapper<T> maker, @Nullable EpochUnit epochUnit) {
    long longestText = insert.columns().stream().mapToLong(Column::length).max().orElseThrow();
    return new MessageParser<>(metric, maker, epochUnit, longestText, label.text());
  }

  public Sink<WideRow> rowSink(boolean allowDeletes) {
    return new BatchingSink<WideRow>(
        mysql,
        insert,
        WideTable::bytes,
        this::write,
        allowDeletes ? null : row -> LastRow.of(row.origin()));
  }

  public Sink<DeadLetter> deadLetterSink() {
    return new BatchingSink<DeadLetter>(
        mysql,
        insert,
        DeadLetter::bytes,
        (connection, letters) -> {
          insert.deadLetters().write(connection, letters);
          return letters;
        },
        null);
  }

  private static void check(Connection connection, Table table, List<WideColumn> columns)
      throws SQLException {
    Refusal.Causes causes = Refusal.collect();
    causes.check(
        () ->
            Privilege.require(
                connection, table, Privilege.SELECT, Privilege.INSERT, Privilege.UPDATE));
    for (WideColumn wanted : columns) {
      causes.check(
          () -> {
            if (table.column(wanted.name()).isEmpty()) {
              throw new Refusal(
                  "%s has no column %s. Run:%n  ALTER TABLE %s ADD %s;"
                      .formatted(
                          table.name(), wanted.name(), table.name().sql(), wanted.definition()));
            }
            wanted.requireWritable(table.name(), table.column(wanted.name()).orElseThrow());
          });
    }
    for (Column column : table.columns()) {
      if (column.required()
          && !OffsetKey.columns(table).contains(column)
          && columns.stream().noneMatch(wanted -> wanted.name().equalsIgnoreCase(column.name()))) {
        causes.add(
            "The job has no value for %s.%s. Give the column a default, or let it take NULL."
                .formatted(table.name(), column.name()));
      }
    }
    causes.check(() -> OffsetKey.require(table));
    causes.throwIfAny();
  }

  /** Converts inside the transaction, for a definition that no ALTER can change until it ends. */
  private List<DeadLetter> write(Connection connection, List<WideRow> rows) throws SQLException {
    List<Column> now = insert.currentColumns(connection);
    try {
      for (int i = 0; i < columns.size(); i++) {
        columns.get(i).requireWritable(insert.table(), now.get(i));
      }
    } catch (Refusal altered) {
      // An outage: the job says what to mend, and waits.
      throw new SQLTransientException(
          String.valueOf(altered.getMessage()).replaceAll("\\R *", " "));
    }
    MessageBatch batch = new MessageBatch(rows.size());
    for (WideRow row : rows) {
      try {
        batch.add(new MessageRow(convert(row, now), row.origin()));
      } catch (BadRecord bad) {
        batch.add(new MessageRow(row.values(), row.origin()).rejected(bad.reason()));
      }
    }
    return insert.write(connection, batch, now);
  }

  private @Nullable Object[] convert(WideRow row, List<Column> now) throws BadRecord {
    if (row.values().length != columns.size()) {
      throw new Fatal(
          "A wide row has %s values for %s columns. Give it one for each column, in turn."
              .formatted(row.values().length, columns.size()));
    }
    @Nullable Object[] values = new Object[now.size()];
    for (int i = 0; i < columns.size(); i++) {
      values[i] = columns.get(i).convert(now.get(i), row.values()[i], row.origin());
    }
    OffsetKey.put(row.origin(), label, values, columns.size());
    return values;
  }

  private static long bytes(WideRow row) {
    return new MessageRow(row.values(), row.origin()).bytes();
  }
}
