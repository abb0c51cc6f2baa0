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
import java.util.StringJoiner;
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
  static void require(Table table, List<String> written) {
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
    if (table.keyOn(NAMES).isEmpty()) {
      throw new Refusal(
          "%s needs a unique key, so that a replay adds no rows. Run:%n  ALTER TABLE %s ADD UNIQUE KEY (%s);"
              .formatted(table.name(), table.name().sql(), Sql.quote(NAMES)));
    }
    List<Index> further = table.furtherKeys(NAMES, written);
    if (!further.isEmpty()) {
      String index = further.get(0).name();
      throw new Refusal(
          "Under the unique key %s of %s, one message's row would hide another's. Run:%n  ALTER TABLE %s DROP INDEX %s;"
              .formatted(index, table.name(), table.name().sql(), Sql.quote(index)));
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
   * The assignment for a row whose key is stored. It changes nothing for a replay. But another
   * message can have the same offset, for example after Kafka has lost the end of a partition, and
   * must not be taken for a replay. For such a message it assigns a text to a number. MySQL then
   * rejects the row, and its error, which quotes the text, becomes the reason of the dead letter.
   */
  static String keepFirst(TableName table, List<Column> fromMessage) {
    StringJoiner same = new StringJoiner(" AND ").add("TRUE");
    for (Column column : fromMessage) {
      same.add("%s.%s <=> %s.%2$s".formatted(table.sql(), column.sql(), BatchInsert.NEW));
    }
    return "kafka_offset = IF(%s, %s.kafka_offset, '%s')"
        .formatted(same, BatchInsert.NEW, "another message has this offset: is the topic new");
  }
}
