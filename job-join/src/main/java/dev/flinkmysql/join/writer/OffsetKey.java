package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.rows.Batch;
import dev.flinkmysql.common.rows.BatchInsert;
import dev.flinkmysql.common.rows.ColumnValues;
import dev.flinkmysql.common.rows.DeadLetters;
import dev.flinkmysql.common.rows.Row;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Keys each row by the topic, partition and offset of its message. The first write of a key stands,
 * so a replay neither adds a row nor changes one, and no two-phase commit is needed.
 */
public final class OffsetKey {
  /** The last lines of a CREATE TABLE. */
  public static final String DEFINITION =
      """
      topic VARCHAR(249) COLLATE ascii_bin NOT NULL,
      kafka_partition INT NOT NULL,
      kafka_offset BIGINT NOT NULL,
      PRIMARY KEY (topic, kafka_partition, kafka_offset)\
      """;

  private static final List<String> NAMES = List.of("topic", "kafka_partition", "kafka_offset");

  private OffsetKey() {}

  /**
   * Refuses a table in which a replay would add rows, or one message's row would hide another's.
   */
  public static void require(Table table) {
    if (NAMES.stream().anyMatch(name -> table.column(name).isEmpty())) {
      throw new Refusal(
          """
          %s needs the columns %s as its key, so that a replay adds no rows.
          Name a new table in target.table, and the job creates it. Or run:
            RENAME TABLE %s TO %s;\
          """
              .formatted(
                  table.name(),
                  String.join(", ", NAMES),
                  table.name().sql(),
                  table.name().sibling(table.name().name() + "_old").sql()));
    }
    table.requireInnoDb();
    if (table.uniqueKeys().stream().noneMatch(index -> isOffsetKey(table, index))) {
      throw new Refusal(
          "%s needs a unique key, so that a replay adds no rows. Run:%n  ALTER TABLE %s ADD UNIQUE KEY (%s);"
              .formatted(table.name(), table.name().sql(), Sql.quote(NAMES)));
    }
    for (Index index : table.uniqueKeys()) {
      if (!isOffsetKey(table, index) && !isSerialNumber(table, index)) {
        throw new Refusal(
            "Under the unique key %s of %s, one message's row would hide another's. Run:%n  ALTER TABLE %s DROP INDEX %s;"
                .formatted(
                    index.name(), table.name(), table.name().sql(), Sql.quote(index.name())));
      }
    }
  }

  /**
   * Checks the privileges, creates {@code dead_letters} if it is missing, and returns the insert
   * for these columns followed by the key.
   *
   * @param fromMessage those of the columns that the message alone decides
   */
  public static BatchInsert insert(
      Connection connection, Table table, List<Column> columns, List<Column> fromMessage)
      throws SQLException {
    List<Column> all = new ArrayList<>(columns);
    all.addAll(key(table));
    for (Column column : table.columns()) {
      if (column.required() && !all.contains(column)) {
        throw new Refusal(
            "The job has no value for %s.%s. Give the column a default, or let it take NULL."
                .formatted(table.name(), column.name()));
      }
    }
    Privilege.require(connection, table, Privilege.SELECT, Privilege.INSERT, Privilege.UPDATE);
    DeadLetters letters =
        DeadLetters.beside(connection, table.name(), "join " + table.name().name());
    return new BatchInsert(table.name(), all, List.of(keepFirst(table, fromMessage)), letters);
  }

  /** Adds the row for a message, or its dead letter if a column would change a value. */
  public static void add(
      Batch batch, List<Column> columns, Message origin, @Nullable Object... values) {
    @Nullable Object[] all = Arrays.copyOf(values, values.length + NAMES.size());
    all[values.length] = origin.topic();
    all[values.length + 1] = origin.partition();
    all[values.length + 2] = origin.offset();
    Row row = new Row(all, origin);
    try {
      for (int i = 0; i < values.length; i++) {
        all[i] = ColumnValues.convert(columns.get(i), values[i]);
      }
      batch.add(row);
    } catch (BadRecord bad) {
      batch.add(row.rejected(bad.reason()));
    }
  }

  /**
   * Changes nothing for a replay. But a topic that was deleted and made again repeats its offsets
   * with other messages, which must not vanish as replays: for those it assigns a text to a number,
   * so that MySQL rejects the row, and quotes the text in the reason of its dead letter.
   */
  private static String keepFirst(Table table, List<Column> fromMessage) {
    String same =
        fromMessage.stream()
            .map(
                c -> table.name().sql() + "." + c.sql() + " <=> " + BatchInsert.NEW + "." + c.sql())
            .collect(Collectors.joining(" AND "));
    return "kafka_offset = IF(%s, %s.kafka_offset, '%s')"
        .formatted(same, BatchInsert.NEW, "another message has this offset: is the topic new");
  }

  private static List<Column> key(Table table) {
    return NAMES.stream().map(name -> table.column(name).orElseThrow()).toList();
  }

  private static boolean isOffsetKey(Table table, Index index) {
    Set<String> key = key(table).stream().map(Column::name).collect(Collectors.toSet());
    return key.equals(Set.copyOf(index.columns()))
        && index.parts().stream().allMatch(part -> part.prefix() == 0);
  }

  private static boolean isSerialNumber(Table table, Index index) {
    return index.columns().stream()
        .anyMatch(name -> table.column(name).filter(Column::autoIncrement).isPresent());
  }
}
