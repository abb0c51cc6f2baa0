package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What stands for a topic in the key of its rows. A topic that is deleted and created again repeats
 * its offsets, so the first topic of a name is keyed by that name, and a later one as NAME~ID.
 */
record TopicLabel(String text, String topicId) implements Serializable {
  /** This column is not in the key. Without it, only the job's state can reveal a new topic. */
  static final String ID_COLUMN = "topic_id";

  private static final int LONGEST = 249;

  /** Refuses to mix a new topic's rows with those of the old one, unless the user asks for that. */
  static TopicLabel choose(Connection connection, Table table, KafkaTopic topic)
      throws SQLException {
    String id = topic.id();
    String name = topic.name();
    String later = name.substring(0, Math.min(name.length(), LONGEST - 1 - id.length())) + "~" + id;
    List<@Nullable String> first = storedId(connection, table, name);
    // In a table without ids, the next start could not tell which topic has the plain name.
    boolean ownsName = table.column(ID_COLUMN).isPresent() && first.stream().allMatch(id::equals);
    if ((topic.isDeclaredNew() && !ownsName) || !storedId(connection, table, later).isEmpty()) {
      return new TopicLabel(later, id);
    }
    if (ownsName || first.stream().allMatch(Objects::isNull)) {
      return new TopicLabel(name, id);
    }
    throw new Refusal(
        """
        '%s' is another topic than the one whose rows are in %s: its id is %s, and was %s.
        To read it from its beginning and add its rows to those, add --%s %s.\
        """
            .formatted(name, table.name(), id, first.get(0), KafkaOptions.NEW_TOPIC.key(), id));
  }

  /** The topic id of one row that has this label. The list is empty if there is no such row. */
  private static List<@Nullable String> storedId(Connection connection, Table table, String label)
      throws SQLException {
    return Sql.<@Nullable String>query(
        connection,
        "SELECT %s FROM %s WHERE topic = ? LIMIT 1"
            .formatted(table.column(ID_COLUMN).map(Column::sql).orElse("NULL"), table.name().sql()),
        row -> row.getString(1),
        label);
  }

  /** Returns null for a message of an earlier topic, which a checkpoint has kept in the lookup. */
  @Nullable String idOf(Message origin) {
    return origin.topic().equals(text) ? topicId : null;
  }
}
