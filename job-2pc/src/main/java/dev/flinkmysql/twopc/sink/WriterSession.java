package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/** A writer's connection and transaction ids. It stops the job once a newer writer has started. */
final class WriterSession implements AutoCloseable {
  private final Session session;
  private final RecoveryErrors errors;
  private @Nullable Connection locked;
  private TransactionId next;

  WriterSession(Session session, RecoveryErrors errors, TransactionId first) {
    this.session = session;
    this.errors = errors;
    next = first;
  }

  /** The id that the next transaction gets. */
  TransactionId upcoming() {
    return next;
  }

  TransactionId nextId() {
    TransactionId id = next;
    next = id.plus(1);
    return id;
  }

  /** Later transactions begin after this checkpoint. */
  void passed(long checkpoint) {
    next = new TransactionId(next.subtask(), next.epoch(), next.sequence(), checkpoint);
  }

  /** Runs repeatable work on a connection that no newer writer has shut out. */
  <R> R call(FunctionWithException<Connection, R, SQLException> work) throws SQLException {
    return session.call(
        connection -> {
          if (!connection.equals(locked)) {
            lock(connection);
            locked = connection;
          }
          return work.apply(connection);
        });
  }

  /** Stops the job unless the epoch is still this writer's. Returns the sink's newest epoch. */
  long requireEpoch(Connection connection) throws SQLException {
    return errors.requireLevel(connection, Expectation.whileWriting(next)).epochs().newest();
  }

  private void lock(Connection connection) throws SQLException {
    // The first check keeps an old writer from ending its successor's session to get the lock.
    requireEpoch(connection);
    errors.sink().writingLock(next.subtask()).seize(connection);
    requireEpoch(connection);
    // An open XA branch ends with its session, and may be idle for a whole checkpoint interval.
    Sql.allowLongIdleTime(connection);
  }

  @Override
  public void close() {
    session.close();
  }
}
