package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.TargetLocks;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * A {@link Session} with one of the two servers. Its errors are unchecked and name that server, so
 * code that talks to both at once never retries one server's error on the other.
 */
@Internal
public final class Endpoint implements AutoCloseable {
  private static final int NO_SUCH_TABLE = 1146;

  private final MySql mysql;
  private final Session session;
  private final boolean running;

  private Endpoint(MySql mysql, Session session, boolean running) {
    this.mysql = mysql;
    this.session = session;
    this.running = running;
  }

  /** For a running job: outages are retried. */
  public static Endpoint of(MySql mysql, Counter retries) {
    return new Endpoint(mysql, new Session(mysql, retries), true);
  }

  /** For the checks before a start: every error is a refusal. */
  public static Endpoint beforeStart(MySql mysql) {
    return new Endpoint(mysql, new Session(mysql, new SimpleCounter(), Duration.ZERO), false);
  }

  /** For work that must run under the locks. It uses their session, so do not close it. */
  public static Endpoint under(TargetLocks locks) {
    return new Endpoint(locks.mysql(), locks.session(), locks.running());
  }

  /** The source keeps everything, and the first round of the next start compares everything. */
  public static Fatal stop(String problem, String cure) {
    return new Fatal(problem + "\n" + cure + ", then start the job again. No data is lost.");
  }

  /** Throws {@link Fatal} for an error that is no outage. */
  public <T> T call(FunctionWithException<Connection, T, SQLException> work) {
    try {
      return session.call(connection -> once(connection, work));
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  public <T> T transaction(FunctionWithException<Connection, T, SQLException> work) {
    try {
      return session.transaction(connection -> once(connection, work));
    } catch (SQLException e) {
      throw failure(e);
    }
  }

  /** For a check of one table: an error that is no outage is a {@link Refusal} of that table. */
  public <T> T check(FunctionWithException<Connection, T, SQLException> work) {
    return call(
        connection -> {
          try {
            return work.apply(connection);
          } catch (SQLException e) {
            if (isOutage(e)) {
              throw e;
            }
            throw new Refusal(SqlErrors.explain(e, mysql));
          }
        });
  }

  /** As {@link #check}, for work with no result. */
  public void run(ThrowingConsumer<Connection, SQLException> work) {
    check(
        connection -> {
          work.accept(connection);
          return true;
        });
  }

  /** A missing table is no outage here: it waits alone, while the other tables go on. */
  public static boolean isOutage(SQLException e) {
    return SqlErrors.isTransient(e) && e.getErrorCode() != NO_SUCH_TABLE;
  }

  @Override
  public void close() {
    session.close();
  }

  private <T> T once(Connection connection, FunctionWithException<Connection, T, SQLException> work)
      throws SQLException {
    try {
      return work.apply(connection);
    } catch (SQLException e) {
      if (running && e.getErrorCode() == NO_SUCH_TABLE) {
        throw stop(SqlErrors.explain(e, mysql) + ".", "Check the tables");
      }
      throw e;
    }
  }

  private RuntimeException failure(SQLException e) {
    return running ? SqlErrors.failure(e, mysql) : new Refusal(SqlErrors.explain(e, mysql));
  }
}
