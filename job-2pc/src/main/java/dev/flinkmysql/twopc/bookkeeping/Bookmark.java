package dev.flinkmysql.twopc.bookkeeping;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.launch.Outage;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.twopc.bookkeeping.Positions.Position;
import dev.flinkmysql.twopc.bookkeeping.Positions.Reading;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Where a run without Flink's state goes on in a topic, as MySQL tells it before the job starts.
 *
 * @param start where the source begins: the stored positions or, in a first run, {@code
 *     kafka.start}
 * @param stored the positions that MySQL held for this topic
 * @param whyStateIsNeeded why only a run with state can go on, or null
 * @param newTopic whether the user has named this topic as a new one, and no run has read it yet
 * @param requiredColumns the target's columns that had no default in the first run, if recorded
 */
public record Bookmark(
    TopicPositions start,
    Map<Integer, Long> stored,
    @Nullable String whyStateIsNeeded,
    boolean newTopic,
    @Nullable List<String> requiredColumns)
    implements Serializable {

  /**
   * Creates no table. A problem that a run with state does not have is not thrown, but kept in
   * {@code whyStateIsNeeded}, because it is not yet known whether Flink will restore state.
   */
  @Internal
  public static Bookmark find(MySql mysql, SinkId sink, KafkaTopic topic) {
    Snapshot records = mysql.check(connection -> Snapshot.take(connection, sink));
    Map<Integer, Long> stored = records.positionsIn(topic.id());
    List<String> required =
        records
            .readingOf(topic.id())
            .map(Reading::requiredColumns)
            .map(names -> names.lines().toList())
            .orElse(null);
    boolean isNew = topic.isDeclaredNew() && records.readingOf(topic.id()).isEmpty();
    try {
      return new Bookmark(records.start(topic), stored, null, isNew, required);
    } catch (Refusal refusal) {
      if (Outage.caused(refusal)) {
        throw refusal;
      }
      TopicPositions unused = new TopicPositions(topic.id(), stored);
      return new Bookmark(unused, stored, refusal.getMessage(), isNew, required);
    }
  }

  /**
   * Whether the job should start from this bookmark and not from its checkpoint. It should if the
   * bookmark skips no message, unless the topic is compacted: only the checkpoint says how long the
   * job has been behind, and without that a short stop in an old backlog would look like lost
   * tombstones. It always should if Kafka has lost a partition's end, because only a start without
   * state moves a position back.
   */
  @Internal
  public boolean replacesState(boolean compacted) {
    LongSummaryStatistics ahead =
        start.next().entrySet().stream()
            .mapToLong(next -> next.getValue() - stored.getOrDefault(next.getKey(), 0L))
            .summaryStatistics();
    return whyStateIsNeeded == null
        && !stored.isEmpty()
        && (ahead.getMin() < 0 || (ahead.getMax() == 0 && !compacted));
  }

  /** What the bookkeeping tables hold of a sink, at one moment. */
  private record Snapshot(
      SinkId sink,
      List<TransactionId> markers,
      List<Reading> readings,
      List<Position> positions,
      long forgottenBefore) {

    static Snapshot take(Connection connection, SinkId sink) throws SQLException {
      Markers markers = new Markers(sink);
      Positions positions = new Positions(sink);
      boolean hasMarkers = markers.exists(connection);
      boolean hasFence = new Fence(sink).exists(connection);
      boolean hasPositions = positions.bothTablesExist(connection);
      // All reads share one snapshot, because another run may be committing.
      Sql.execute(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      Sql.execute(connection, "START TRANSACTION READ ONLY");
      return new Snapshot(
          sink,
          hasMarkers ? markers.list(connection) : List.of(),
          hasPositions ? positions.readings(connection) : List.of(),
          hasPositions ? positions.all(connection) : List.of(),
          hasFence ? new Fence(sink).epochs(connection).forgottenBefore() : 0);
    }

    TopicPositions start(KafkaTopic topic) {
      if (markers.stream().anyMatch(marker -> marker.epoch() < forgottenBefore)) {
        throw new Refusal(
            "Sink '%s' was told to forget its history, and that did not finish. Nothing was written. Repeat the command that calls MySqlSink.forget."
                .formatted(sink.name()));
      }
      requireCommittedPositions();
      // If a commit is newer than every position, a release that kept no positions made it.
      long newestCommit = newestEpoch(markers.stream().filter(id -> id.sequence() > 0));
      if (newestCommit > newestEpoch(positions.stream().map(Position::storedBy))) {
        requireEveryPartition(topic, Set.of(), newestCommit);
      }
      if (markers.isEmpty() && positions.isEmpty()) {
        return topic.firstPositions();
      }
      // If the sink has read only another topic of this name, resume() says so.
      String topicId =
          readingOf(topic.id())
              .or(() -> readings.stream().findFirst())
              .map(Reading::topicId)
              .orElse(topic.id());
      Map<Integer, Long> next = positionsIn(topicId);
      if (topicId.equals(topic.id()) && !readingOf(topicId).map(Reading::complete).orElse(false)) {
        requireEveryPartition(topic, next.keySet(), newestCommit);
      }
      return topic.resume(new TopicPositions(topicId, next));
    }

    Optional<Reading> readingOf(String topicId) {
      return readings.stream().filter(reading -> reading.topicId().equals(topicId)).findFirst();
    }

    Map<Integer, Long> positionsIn(String topicId) {
      return Positions.newest(positions, topicId);
    }

    private void requireCommittedPositions() {
      if (!positions.stream()
          .map(Position::storedBy)
          .allMatch(id -> id.sequence() == 0 || id.isCommitted(markers))) {
        throw new Refusal(
            """
            The positions of sink '%s' are newer than its markers, so only some of its tables were
            restored. Nothing was written. Restore the target, dead_letters and all sink_* tables from
            one backup, and drop those that it lacks. To write the whole topic again, empty the table
            and give the sink another name."""
                .formatted(sink.name()));
      }
    }

    private void requireEveryPartition(KafkaTopic topic, Set<Integer> known, long epoch) {
      String statements =
          new TreeMap<>(topic.endOffsets())
              .entrySet().stream()
                  .filter(end -> end.getValue() > 0 && !known.contains(end.getKey()))
                  .map(
                      end ->
                          new Positions(sink).statementThatStores(topic.id(), end.getKey(), epoch))
                  .collect(Collectors.joining(";\n  "));
      if (!statements.isEmpty()) {
        throw new Refusal(
            """
            Sink '%s' has already committed rows, from before it kept its positions in MySQL.
            Nothing was written. Resume from the newest checkpoint or savepoint (the same state folder,
            or flink run -s). To write the whole topic again, empty the table and give the sink another
            name. If you know where the partitions go on, you can also fill in and run:
              %s;"""
                .formatted(sink.name(), statements));
      }
    }

    private static long newestEpoch(Stream<TransactionId> ids) {
      return ids.mapToLong(TransactionId::epoch).max().orElse(0);
    }
  }
}
