package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.BatchInsert;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keys each row by the topic, partition and offset of its message. The first write of a key stands,
 * so a replay neither adds a row nor changes one, and no two-phase commit is needed.
 */
final class OffsetKey {
  /** The last lines of a CREATE TABLE. */
  static final String DEFINITION =
      """
      topic VARCHAR(249) COLLATE ascii_bin NOT NULL,
      kafka_partition INT NOT NULL,
      kafka_offset BIGINT NOT NULL,
      topic_id CHAR(22) COLLATE ascii_bin,
      PRIMARY KEY (topic, kafka_partition, kafka_offset)\
      """;

  private static final List<String> NAMES = List.of("topic", "kafka_partition", "kafka_offset");

  private OffsetKey() {}

  /**
   * Refuses a table in which a replay would add rows, or one message's row would hide another's.
   */
  static void require(Table table) {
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

  /** The key's columns, and then the topic's id if the table has a place for it. */
  static List<Column> columns(Table table) {
    return Stream.concat(NAMES.stream(), Stream.of(TopicLabel.ID_COLUMN))
        .flatMap(name -> table.column(name).stream())
        .toList();
  }

  /** Puts a message's values for the {@link #columns} into a row, from a position to its end. */
  static void put(Message origin, TopicLabel label, @Nullable Object[] row, int from) {
    @Nullable Object[] values = {
      origin.topic(), (long) origin.partition(), origin.offset(), label.idOf(origin)
    };
    System.arraycopy(values, 0, row, from, row.length - from);
  }

  /**
   * Changes nothing for a replay. But another message at the same offset, as after Kafka has lost
   * the end of a partition, must not vanish as a replay: for that it assigns a text to a number, so
   * that MySQL rejects the row, and quotes the text in the reason of its dead letter.
   */
  static String keepFirst(TableName table, List<Column> fromMessage) {
    StringJoiner same = new StringJoiner(" AND ").add("TRUE");
    for (Column column : fromMessage) {
      same.add("%s.%s <=> %s.%2$s".formatted(table.sql(), column.sql(), BatchInsert.NEW));
    }
    return "kafka_offset = IF(%s, %s.kafka_offset, '%s')"
        .formatted(same, BatchInsert.NEW, "another message has this offset: is the topic new");
  }

  private static boolean isOffsetKey(Table table, Index index) {
    Set<String> key =
        columns(table).stream().limit(NAMES.size()).map(Column::name).collect(Collectors.toSet());
    return key.equals(Set.copyOf(index.columns()))
        && index.parts().stream().allMatch(part -> part.prefix() == 0);
  }

  private static boolean isSerialNumber(Table table, Index index) {
    return index.columns().stream()
        .anyMatch(name -> table.column(name).filter(Column::autoIncrement).isPresent());
  }
}
