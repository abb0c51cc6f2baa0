package dev.flinkmysql.twopc.replay;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.DeadLetters;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * One sink's rows of {@code dead_letters}, as the replay reads and removes them.
 *
 * @param hasKeys false for a table from format 1
 */
record StoredLetters(String table, String writer, boolean hasKeys) {
  private static final String AT_PLACE =
      " WHERE writer = ? AND topic = ? AND kafka_partition = ? AND kafka_offset = ?";

  record Place(String topic, int partition, long offset) {
    static final Place BEFORE_ALL = new Place("", Integer.MIN_VALUE, 0);

    /** Only within a partition does the higher offset mean the later message. */
    boolean isInPartitionOf(Place other) {
      return topic.equals(other.topic) && partition == other.partition;
    }

    @Override
    public String toString() {
      return "%s partition %s offset %s".formatted(topic, partition, offset);
    }
  }

  static Optional<StoredLetters> find(Connection connection, DeadLetters letters)
      throws SQLException {
    Table table = Table.find(connection, letters.table()).orElse(null);
    if (table == null) {
      return Optional.empty();
    }
    table.requireInnoDb();
    Privilege.require(connection, table, Privilege.SELECT, Privilege.UPDATE, Privilege.DELETE);
    boolean hasKeys = table.column(DeadLetters.KEY).isPresent();
    return Optional.of(new StoredLetters(table.name().sql(), letters.writer(), hasKeys));
  }

  /** The next places. It locks nothing, so letters in a prepared XA branch do not hold it up. */
  List<Place> after(Connection connection, Place last) throws SQLException {
    return Sql.query(
        connection,
        """
        SELECT topic, kafka_partition, kafka_offset FROM %s
        WHERE writer = ? AND (topic > ? OR topic = ?
          AND (kafka_partition > ? OR kafka_partition = ? AND kafka_offset > ?))
        ORDER BY topic, kafka_partition, kafka_offset LIMIT %s"""
            .formatted(table, Replay.LETTERS_PER_TRANSACTION),
        row -> new Place(row.getString(1), row.getInt(2), row.getLong(3)),
        writer,
        last.topic(),
        last.topic(),
        last.partition(),
        last.partition(),
        last.offset());
  }

  List<String> otherWriters(Connection connection) throws SQLException {
    return Sql.query(
        connection,
        "SELECT DISTINCT writer FROM " + table + " WHERE writer <> ? LIMIT 10",
        row -> row.getString(1),
        writer);
  }

  /** Empty if another replay has taken the letter. */
  Optional<Message> lock(Connection connection, Place place) throws SQLException, BadRecord {
    // A recreated topic's letters are filed under TOPIC~HASH.
    String topic = place.topic().split("~", 2)[0];
    List<DeadLetter> found =
        Sql.query(
            connection,
            "SELECT %s, message, reason FROM %s%s FOR UPDATE"
                .formatted(hasKeys ? DeadLetters.KEY : "NULL", table, AT_PLACE),
            row ->
                new DeadLetter(
                    new Message(
                        topic, place.partition(), place.offset(), row.getBytes(1), row.getBytes(2)),
                    row.getString(3)),
            at(place));
    for (DeadLetter letter : found) {
      // Part of a message must not pass for the whole.
      if (letter.reason().startsWith("(only the first ")) {
        throw new BadRecord(letter.reason());
      }
    }
    return found.stream().findFirst().map(DeadLetter::message);
  }

  void delete(Connection connection, Place place) throws SQLException {
    Sql.execute(connection, "DELETE FROM " + table + AT_PLACE, at(place));
  }

  /** The letter stays, with today's reason. */
  void keep(Connection connection, Place place, String reason) throws SQLException {
    Message message = new Message(place.topic(), place.partition(), place.offset(), null);
    Sql.execute(
        connection,
        "UPDATE " + table + " SET reason = ?" + AT_PLACE,
        new DeadLetter(message, reason).reason(),
        writer,
        place.topic(),
        place.partition(),
        place.offset());
  }

  private Object[] at(Place place) {
    return new Object[] {writer, place.topic(), place.partition(), place.offset()};
  }
}
