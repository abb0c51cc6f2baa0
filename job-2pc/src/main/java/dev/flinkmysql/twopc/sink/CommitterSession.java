package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** A committer's way to MySQL, and the question that each of its steps begins with. */
@Internal
public record CommitterSession(Session session, RecoveryErrors errors) {

  /**
   * Whether the transaction is still to be committed. Stops the job unless MySQL holds all that
   * comes before it, and nothing in its place. Under the lock no other session is in the middle of
   * this commit, so the answer holds.
   */
  public boolean isPending(Connection connection, Committable committable, TransactionId id)
      throws SQLException {
    errors.sink().committingLock(id.subtask()).seize(connection);
    List<TransactionId> markers = new Markers(errors.sink()).committed(connection);
    if (markers.stream().anyMatch(m -> m.subtask() == id.subtask() && m.epoch() > id.epoch())) {
      throw errors.staleRestore();
    }
    boolean isFirst = id.equals(committable.first());
    if (!committable.after().stream().allMatch(earlier -> earlier.isCommitted(markers))
        || !(isFirst || id.plus(-1).isCommitted(markers))) {
      throw errors.wentBack();
    }
    if (id.isCommitted(markers)) {
      return false;
    }
    if (isFirst) {
      requireUnwritten(connection, committable.firstOffsets());
    }
    return true;
  }

  /** The run before may have committed more after this one was told where to start. */
  private void requireUnwritten(Connection connection, @Nullable TopicPositions firstOffsets)
      throws SQLException {
    if (firstOffsets != null) {
      Map<Integer, Long> stored =
          new Positions(errors.sink()).read(connection, firstOffsets.topicId());
      firstOffsets
          .next()
          .forEach(
              (partition, first) -> {
                if (first < stored.getOrDefault(partition, 0L)) {
                  throw errors.staleRestore();
                }
              });
    }
  }
}
