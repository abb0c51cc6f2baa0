package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** A sink's staged batches and prepared XA branches. The last run may have used either protocol. */
record PreparedTransactions(SinkId sink) {

  List<TransactionId> list(Connection connection) throws SQLException {
    List<TransactionId> all = new ArrayList<>(new Staging(sink).list(connection));
    all.addAll(new XaBranches(sink).prepared(connection));
    return all;
  }

  void discardIf(Connection connection, Predicate<TransactionId> condition) throws SQLException {
    new XaBranches(sink).rollBackIf(connection, condition);
    Staging staging = new Staging(sink);
    for (TransactionId id : staging.list(connection)) {
      if (condition.test(id)) {
        staging.delete(connection, id);
      }
    }
  }
}
