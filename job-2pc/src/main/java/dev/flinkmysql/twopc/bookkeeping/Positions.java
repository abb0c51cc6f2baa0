package dev.flinkmysql.twopc.bookkeeping;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.mysql.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Where a sink goes on in its topic. A partition's position commits with the rows of the messages
 * before it, so the two agree in every backup and on every replica.
 */
@Internal
public final class Positions extends BookkeepingTable {
  /** No transaction stores the positions at which a run begins, so they get this id. */
  private static final TransactionId START = new TransactionId(0, 0, 0, 0);

  private static final String TOPIC_ID =
      "topic_id VARCHAR(64) CHARSET ascii COLLATE ascii_bin NOT NULL";

  private static final String KEY =
      " WHERE sink = ? AND topic_id = ? AND kafka_partition = ? AND next_offset = ?";

  /** The offset of a partition's next message, and the transaction that stored it. */
  record Position(String topicId, int partition, long next, TransactionId storedBy) {}

  /**
   * A topic that the sink has read.
   *
   * @param complete whether a partition without a position is known to be unread. It is not if the
   *     sink went on from a checkpoint that is older than its positions.
   * @param requiredColumns the target's columns that had no default then, one on each line
   */
  record Reading(String topicId, boolean complete, @Nullable String requiredColumns) {}

  private final BookkeepingTable topics;

  public Positions(SinkId sink) {
    // A position is a new row, because an update would wait for the previous prepared XA branch.
    super(
        sink,
        "sink_positions",
        """
            %s, kafka_partition INT NOT NULL, next_offset BIGINT NOT NULL,
            subtask INT NOT NULL DEFAULT 0, epoch BIGINT NOT NULL DEFAULT 0,
            sequence BIGINT NOT NULL DEFAULT 0,
            PRIMARY KEY (sink, topic_id, kafka_partition, next_offset)"""
            .formatted(TOPIC_ID));
    topics =
        new BookkeepingTable(
            sink,
            "sink_topics",
            """
            %s, complete BOOLEAN NOT NULL, required_columns MEDIUMTEXT CHARSET utf8mb4,
            PRIMARY KEY (sink, topic_id)"""
                .formatted(TOPIC_ID));
  }

  public List<BookkeepingTable> tables() {
    return List.of(this, topics);
  }

  public boolean bothTablesExist(Connection connection) throws SQLException {
    return exists(connection) && topics.exists(connection);
  }

  /** The position of each partition that has one. */
  public Map<Integer, Long> read(Connection connection, String topicId) throws SQLException {
    return newest(all(connection), topicId);
  }

  static Map<Integer, Long> newest(List<Position> positions, String topicId) {
    return positions.stream()
        .filter(position -> position.topicId().equals(topicId))
        .collect(Collectors.toMap(Position::partition, Position::next, Math::max));
  }

  /** Stores the positions in the caller's transaction, which has the given id. */
  public void store(Connection connection, TopicPositions reached, TransactionId id)
      throws SQLException {
    List<List<Object>> rows = new ArrayList<>();
    new TreeMap<>(reached.next())
        .forEach(
            (partition, next) ->
                rows.add(
                    List.of(
                        reached.topicId(),
                        partition,
                        next,
                        id.subtask(),
                        id.epoch(),
                        id.sequence())));
    write(connection, "INSERT IGNORE", rows);
  }

  /** Deletes all but the newest position of these partitions, each by its whole key. */
  public void forgetOlder(Connection connection, String topicId, Set<Integer> partitions)
      throws SQLException {
    List<Position> all = all(connection);
    Map<Integer, Long> newest = newest(all, topicId);
    for (Position old : all) {
      if (old.topicId().equals(topicId)
          && partitions.contains(old.partition())
          && old.next() < newest.getOrDefault(old.partition(), 0L)) {
        delete(connection, old);
      }
    }
  }

  /**
   * Records where a run without state begins. From then on, {@code kafka.start} is ignored.
   *
   * @param earlierEpoch the newest epoch of the jobs before this one
   */
  public void storeStart(Connection connection, Bookmark bookmark, long earlierEpoch)
      throws SQLException {
    TopicPositions start = bookmark.start();
    for (Map.Entry<Integer, Long> stored : bookmark.stored().entrySet()) {
      long next = start.next().getOrDefault(stored.getKey(), stored.getValue());
      if (next < stored.getValue()) {
        // Kafka has lost the partition's end, and kafka.skip-missing goes on from before it.
        forgetOlder(connection, start.topicId(), Set.of(stored.getKey()));
        Sql.execute(
            connection,
            "UPDATE " + name().sql() + " SET next_offset = ?" + KEY + " AND epoch <= ?",
            next,
            sink.name(),
            start.topicId(),
            stored.getKey(),
            stored.getValue(),
            earlierEpoch);
      }
    }
    store(connection, start, START);
  }

  /** Records that the topic is being read. What an earlier run has recorded stays. */
  public void storeReading(
      Connection connection, String topicId, boolean complete, Collection<String> requiredColumns)
      throws SQLException {
    String required = String.join("\n", requiredColumns);
    Sql.execute(
        connection,
        "INSERT INTO %s VALUES (?, ?, ?, ?) ON DUPLICATE KEY UPDATE".formatted(topics.name().sql())
            + " complete = complete OR ?, required_columns = IFNULL(required_columns, ?)",
        sink.name(),
        topicId,
        complete,
        required,
        complete,
        required);
  }

  public void forget(Connection connection) throws SQLException {
    topics.clear(connection);
    for (Position position : all(connection)) {
      delete(connection, position);
    }
  }

  /** A user runs this so that the next start accepts the required columns as they are then. */
  public String statementThatAcceptsColumns() {
    return "UPDATE %s SET required_columns = NULL WHERE sink = %s"
        .formatted(topics.name().sql(), sink.literal());
  }

  /** A user who knows where a partition goes on fills in NEXT_OFFSET, and runs this statement. */
  String statementThatStores(String topicId, int partition, long epoch) {
    return "INSERT INTO %s VALUES (%s, '%s', %s, NEXT_OFFSET, 0, %s, 0)"
        .formatted(name().sql(), sink.literal(), topicId, partition, epoch);
  }

  List<Position> all(Connection connection) throws SQLException {
    return select(
        connection,
        "topic_id, kafka_partition, next_offset, subtask, epoch, sequence",
        row ->
            new Position(
                row.getString(1),
                row.getInt(2),
                row.getLong(3),
                new TransactionId(row.getInt(4), row.getLong(5), row.getLong(6), 0)));
  }

  List<Reading> readings(Connection connection) throws SQLException {
    return topics.select(
        connection,
        "topic_id, complete, required_columns",
        row -> new Reading(row.getString(1), row.getBoolean(2), row.getString(3)));
  }

  private void delete(Connection connection, Position position) throws SQLException {
    Sql.execute(
        connection,
        "DELETE FROM " + name().sql() + KEY,
        sink.name(),
        position.topicId(),
        position.partition(),
        position.next());
  }
}
