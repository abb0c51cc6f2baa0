package dev.flinkmysql.join.writer;

import static dev.flinkmysql.common.config.OptionKinds.flag;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.json.EpochUnit;
import dev.flinkmysql.common.kafka.JsonFields.Mapper;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.DeadLetters;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.OnDuplicateKey;
import dev.flinkmysql.common.write.RowLetters;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.join.message.MessageParser;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.ConfigOption;
import org.jspecify.annotations.Nullable;

/**
 * Creates, checks and writes the target and its {@code dead_letters}.
 *
 * @param written the names of the {@code columns}, and then those of the {@link OffsetKey}
 * @param longestText how many characters the widest of those columns holds
 */
@Internal
public record WideTable(
    MySql mysql,
    List<WideColumn> columns,
    List<String> written,
    long longestText,
    TopicLabel label,
    TableWriter writer)
    implements Serializable {

  public static final ConfigOption<Boolean> ALLOW_DELETES =
      flag(
          "target.allow-deletes",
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
          OnDuplicateKey onReplay =
              (same, all) -> List.of(OffsetKey.keepFirst(target, fromMessage));
          return new WideTable(
              mysql,
              columns,
              Column.names(written),
              written.stream().mapToLong(Column::length).max().orElseThrow(),
              TopicLabel.choose(connection, table, topic),
              TableWriter.upserting(table, ValueRule.EXACT, onReplay).withDeadLetters(letters));
        });
  }

  /** The parser of the messages for this table, which counts its records in a metric. */
  public <T> MessageParser<T> parser(
      String metric, Mapper<T> mapper, @Nullable EpochUnit epochUnit) {
    return new MessageParser<>(metric, mapper, epochUnit, longestText, label.text());
  }

  public Sink<WideRow> rowSink(boolean allowDeletes) {
    return new WideSink<>(this, !allowDeletes);
  }

  public Sink<DeadLetter> deadLetterSink() {
    return new WideSink<>(this, false);
  }

  TableName name() {
    return writer.watch().name();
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
    causes.check(() -> OffsetKey.require(table, columns.stream().map(WideColumn::name).toList()));
    causes.throwIfAny();
  }

  /** Writes in the caller's transaction. The batch's rows hold the values of {@link WideRow}s. */
  TableWriter.Written write(Connection connection, Batch batch) throws SQLException {
    return writer.write(
        connection, 1, (index, now) -> parse(batch, now), TableWriter.TRANSACTION_BYTES);
  }

  /** Turns the texts into values for the table as it is now, and adds each row's key. */
  private Batch parse(Batch texts, Table now) throws SQLException {
    List<Column> found = writer.watch().written(now, written);
    try {
      for (int i = 0; i < columns.size(); i++) {
        columns.get(i).requireWritable(name(), found.get(i));
      }
    } catch (Refusal altered) {
      // A running job treats this as an outage: it says what to repair, and waits.
      throw new SQLTransientException(
          String.valueOf(altered.getMessage()).replaceAll("\\R *", " "));
    }
    Batch parsed = new Batch(written, new ArrayList<>(), new ArrayList<>(texts.letters()));
    for (InputRow row : texts.rows()) {
      try {
        parsed.rows().add(parse(row, found));
      } catch (BadRecord bad) {
        parsed.letters().add(RowLetters.of(name(), writer.rule(), written, row, bad.reason()));
      }
    }
    return parsed;
  }

  private InputRow parse(InputRow row, List<Column> found) throws BadRecord {
    if (row.values().length != columns.size()) {
      throw new Fatal(
          "A wide row has %s values for %s columns. Give it one for each column, in turn."
              .formatted(row.values().length, columns.size()));
    }
    Message origin = Objects.requireNonNull(row.origin());
    @Nullable Object[] values = new Object[found.size()];
    for (int i = 0; i < columns.size(); i++) {
      values[i] = columns.get(i).parse(found.get(i), (String) row.values()[i], origin);
    }
    OffsetKey.put(origin, label, values, columns.size());
    return new InputRow(false, values, origin);
  }
}
