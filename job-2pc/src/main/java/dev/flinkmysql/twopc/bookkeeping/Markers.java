package dev.flinkmysql.twopc.bookkeeping;

import dev.flinkmysql.common.mysql.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * What a sink has committed. Each transaction inserts a marker that commits with its rows, so the
 * marker tells "committed" from "lost", which MySQL itself cannot. Only a subtask's newest is kept.
 */
@Internal
public final class Markers extends TransactionTable {
  /**
   * A rebuild has markers of this subtask: number 0 when it begins, and then one for each commit.
   */
  private static final int REBUILD = -1;

  public Markers(SinkId sink) {
    super(sink, "sink_markers", "");
  }

  /**
   * The transactions that have inserted their marker and have not ended. The connection must be in
   * autocommit, so that the isolation level holds for the first read only.
   */
  public List<TransactionId> uncommitted(Connection connection) throws SQLException {
    Sql.execute(connection, "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED");
    List<TransactionId> all = list(connection);
    List<TransactionId> committed = list(connection);
    return all.stream().filter(id -> !id.isCommitted(committed)).toList();
  }

  public static TransactionId beginOfRebuild(long epoch) {
    return new TransactionId(REBUILD, epoch, 0, 0);
  }

  /**
   * The markers that every later commit builds on. Only a rebuild starts without state after its
   * own marker. It commits its rows during the job's first checkpoint, so that commit counts before
   * it is there. That is how the job notices a backup from before it.
   */
  public List<TransactionId> expected(Connection connection, boolean restored) throws SQLException {
    return list(connection).stream()
        .map(marker -> !restored && marker.subtask() == REBUILD ? marker.plus(1) : marker)
        .toList();
  }

  /**
   * Records that a rebuild commits its rows during this checkpoint. It commits again if no
   * checkpoint follows, and a savepoint from before that is then older than the table.
   */
  public void markRebuilt(Connection connection, long epoch, long checkpoint) throws SQLException {
    long earlier = list(connection).stream().filter(m -> m.subtask() == REBUILD).count();
    mark(connection, new TransactionId(REBUILD, epoch, earlier, checkpoint - 1));
  }

  /** Inserts a new row, because an update would wait for the previous prepared XA branch. */
  public void mark(Connection connection, TransactionId id) throws SQLException {
    insert(connection, id);
  }

  /**
   * Deletes all but the subtask's newest marker. It reads which one that is, because after a
   * failover MySQL may lack the marker that the caller has just written.
   */
  public void forgetOlder(Connection connection, int subtask) throws SQLException {
    List<TransactionId> markers = list(connection);
    for (TransactionId marker : markers) {
      if (marker.subtask() == subtask && marker.plus(1).isCommitted(markers)) {
        delete(connection, marker);
      }
    }
  }

  /** A user runs this statement to go on without a lost transaction. */
  public String statementThatMarks(TransactionId id) {
    return "INSERT INTO %s VALUES (%s, %s, %s, %s, %s)"
        .formatted(
            name().sql(),
            sink.literal(),
            id.subtask(),
            id.epoch(),
            id.sequence(),
            id.afterCheckpoint());
  }
}
