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
public final class Markers {
  private final TransactionTable markers;

  public Markers(SinkId sink) {
    markers = new TransactionTable(sink, "sink_markers", "");
  }

  public BookkeepingTable table() {
    return markers.table();
  }

  public List<TransactionId> committed(Connection connection) throws SQLException {
    return markers.list(connection);
  }

  /** The transactions that have inserted their marker and not ended. Needs autocommit. */
  public List<TransactionId> uncommitted(Connection connection) throws SQLException {
    Sql.execute(connection, "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED");
    List<TransactionId> all = markers.list(connection);
    List<TransactionId> committed = committed(connection);
    return all.stream().filter(id -> !id.isCommitted(committed)).toList();
  }

  /** Inserts, because an update of one row would wait for the prepared branch before it. */
  public void mark(Connection connection, TransactionId id) throws SQLException {
    markers.insert(connection, id);
  }

  /** Goes by what is stored, since after a failover the marker just written may not be. */
  public void forgetOlder(Connection connection, int subtask) throws SQLException {
    List<TransactionId> stored =
        committed(connection).stream()
            .filter(marker -> marker.subtask() == subtask)
            .sorted(TransactionId.ORDER)
            .toList();
    for (int i = 0; i < stored.size() - 1; i++) {
      markers.delete(connection, stored.get(i));
    }
  }

  /** For a user to run. */
  public String statementThatMarks(TransactionId id) {
    return "INSERT INTO %s VALUES (%s, %s, %s, %s, %s)"
        .formatted(
            table().name().sql(),
            table().sink().literal(),
            id.subtask(),
            id.epoch(),
            id.sequence(),
            id.afterCheckpoint());
  }
}
