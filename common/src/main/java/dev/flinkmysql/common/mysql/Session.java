package dev.flinkmysql.common.mysql;

import dev.flinkmysql.common.Progress;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * One connection, for one thread, that is replaced when it breaks. Work is repeated after a
 * transient error, also when only the answer to its commit was lost, so it must be idempotent.
 */
@Internal
public final class Session implements AutoCloseable {
  private static final Duration DEFAULT_PATIENCE = Duration.ofMinutes(1);
  private static final long LONGEST_PAUSE_MILLIS = 2_000;

  private final MySql mysql;
  private final Counter retries;
  private final Duration patience;
  private volatile @Nullable Connection connection;
  private volatile boolean closed;

  public Session(MySql mysql, Counter retries) {
    this(mysql, retries, DEFAULT_PATIENCE);
  }

  /** After {@code patience} the error is thrown, which leaves the retrying to Flink's restarts. */
  public Session(MySql mysql, Counter retries, Duration patience) {
    this.mysql = mysql;
    this.retries = retries;
    this.patience = patience;
  }

  /** Runs the work in autocommit. */
  public <T> T call(FunctionWithException<Connection, T, SQLException> work) throws SQLException {
    long firstFailure = 0;
    int tooLarge = 0;
    for (int failures = 0; ; failures++) {
      try {
        return work.apply(connection());
      } catch (SQLException e) {
        tooLarge = SqlErrors.isTooLarge(e) ? tooLarge + 1 : 0;
        if (closed || !SqlErrors.isTransient(e) || tooLarge == 3) {
          throw e;
        }
        disconnect();
        if (failures == 0) {
          firstFailure = System.nanoTime();
        } else if (System.nanoTime() - firstFailure > patience.toNanos()) {
          throw e;
        } else if (failures == 2) {
          // The first failures are most often an idle connection or a deadlock: not worth a line.
          Progress.say(
              SqlErrors.explain(e, mysql)
                  .lines()
                  .findFirst()
                  .orElse("")
                  .replaceFirst("\\.?$", ". Retrying."));
        }
        retries.inc();
        pause(Math.min(LONGEST_PAUSE_MILLIS, 50L * failures * failures), e);
      }
    }
  }

  /** Runs the work in one transaction, which is rolled back if it throws. */
  public <T> T transaction(FunctionWithException<Connection, T, SQLException> work)
      throws SQLException {
    return call(
        connection -> {
          boolean committed = false;
          try {
            Sql.execute(connection, "START TRANSACTION");
            T result = work.apply(connection);
            Sql.execute(connection, "COMMIT");
            committed = true;
            return result;
          } finally {
            if (!committed) {
              disconnect();
            }
          }
        });
  }

  /** Never throws. Another thread may call it, to break off work that is blocked on the socket. */
  @Override
  public void close() {
    closed = true;
    disconnect();
  }

  private Connection connection() throws SQLException {
    Connection current = connection;
    if (current == null && !closed) {
      current = mysql.connect();
      connection = current;
    }
    if (current == null || closed) {
      disconnect();
      throw new SQLException("The session with " + mysql + " is closed");
    }
    return current;
  }

  /** Unlike close, abort does not wait for a running statement. The server rolls back. */
  private void disconnect() {
    Connection current = connection;
    connection = null;
    if (current != null) {
      IOUtils.closeQuietly(() -> current.abort(Runnable::run));
    }
  }

  private static void pause(long millis, SQLException cause) throws SQLException {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw cause;
    }
  }
}
