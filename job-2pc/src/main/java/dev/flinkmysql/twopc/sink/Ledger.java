package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.rows.Literals;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * What a sink has committed. Each transaction inserts a marker that commits with its rows, so the
 * marker tells "committed" from "lost", which MySQL itself cannot. A subtask commits in order, so
 * its newest marker speaks for all before it, and is the only one kept.
 */
final class Ledger {
  private final TransactionTable markers;

  Ledger(SinkId sink) {
    markers = new TransactionTable(sink, sink.table("sink_markers"));
  }

  void create(Connection connection) throws SQLException {
    markers.create(connection, "");
  }

  List<TransactionId> committed(Connection connection) throws SQLException {
    return markers.list(connection);
  }

  Optional<TransactionId> newest(Connection connection, int subtask) throws SQLException {
    return committed(connection).stream()
        .filter(marker -> marker.subtask() == subtask)
        .max(TransactionId.ORDER);
  }

  /** Inserts, because an update of one row would wait for the branch before it. */
  void mark(Connection connection, TransactionId id) throws SQLException {
    markers.insert(connection, id);
  }

  void forgetBefore(Connection connection, TransactionId id) throws SQLException {
    markers.deleteIf(
        connection,
        marker -> marker.subtask() == id.subtask() && TransactionId.ORDER.compare(marker, id) < 0);
  }

  /** For a user to run. */
  String statementThatMarks(TransactionId id) {
    StringBuilder name = Literals.append(new StringBuilder(), markers.sink().name());
    return "INSERT INTO %s VALUES (%s, %s, %s, %s, %s)"
        .formatted(
            markers.name().sql(),
            name,
            id.subtask(),
            id.epoch(),
            id.sequence(),
            id.afterCheckpoint());
  }
}
