package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/** A writer's way to MySQL, for as long as its epoch is its subtask's newest. */
@Internal
public final class WriterSession implements AutoCloseable {
  private final Session session;
  private final RecoveryErrors errors;
  private @Nullable Connection entered;
  private TransactionId next;

  public WriterSession(Session session, RecoveryErrors errors, TransactionId first) {
    this.session = session;
    this.errors = errors;
    next = first;
  }

  /** The id that the next transaction gets. */
  public TransactionId upcoming() {
    return next;
  }

  public TransactionId nextId() {
    TransactionId id = next;
    next = id.plus(1);
    return id;
  }

  public void passed(long checkpoint) {
    next = new TransactionId(next.subtask(), next.epoch(), next.sequence(), checkpoint);
  }

  /** Runs repeatable work on a connection that no newer writer has shut out. */
  public <R> R call(FunctionWithException<Connection, R, SQLException> work) throws SQLException {
    return session.call(
        connection -> {
          if (!connection.equals(entered)) {
            enter(connection);
            entered = connection;
          }
          return work.apply(connection);
        });
  }

  /** Stops the job unless the epoch is still this writer's. Returns the sink's newest. */
  public long requireEpoch(Connection connection) throws SQLException {
    return errors.requireLevel(connection, Expectation.whileWriting(next)).epochs().newest();
  }

  private void enter(Connection connection) throws SQLException {
    // Also before the lock, so that an old writer does not end its successor's session.
    requireEpoch(connection);
    errors.sink().writingLock(next.subtask()).seize(connection);
    requireEpoch(connection);
    // A branch ends with its session, and may be idle for a whole checkpoint interval.
    Sql.execute(connection, "SET SESSION wait_timeout = 86400");
  }

  @Override
  public void close() {
    session.close();
  }
}
