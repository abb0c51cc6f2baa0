package dev.flinkmysql.common.mysql;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Keeps a second job away from a job's targets on one server, with a {@link NamedLock} for each.
 * Every job that replaces a table's rows takes the same lock, so a SQL report, an analysis and a
 * mirror exclude each other.
 *
 * <p>The locks are a lease: MySQL ends their connection, and so frees them, when it has been idle
 * for a minute. The session takes them again whenever it reconnects. So all work in that session
 * runs under the locks. Only one thread at a time may use this class, but any may close it.
 */
@Internal
public final class TargetLocks implements AutoCloseable {
  /** Jobs exclude each other from a table if they lock it for the same purpose. */
  public record Target(TableName table, String purpose) {
    /** The lock of a job that decides which rows the table holds. */
    public static Target replaced(TableName table) {
      return new Target(table, "target");
    }
  }

  /** The time that MySQL may need to notice that a killed job's connection has closed. */
  private static final int SHORT_WAIT_SECONDS = 2;

  private static final int LEASE_SECONDS = 60;
  private static final long RENEWAL_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final Set<Target> held = new LinkedHashSet<>();
  private final MySql mysql;
  private final Session session;
  private final boolean running;
  private final int leaseSeconds;
  private boolean takesNoLock;
  private int waitSeconds = SHORT_WAIT_SECONDS;
  private long renewedAt = System.nanoTime();

  TargetLocks(MySql server, boolean running, int leaseSeconds) {
    this.running = running;
    this.leaseSeconds = leaseSeconds;
    mysql = server.withSession("wait_timeout=" + leaseSeconds).checking(this::takeAgain);
    session = new Session(mysql, new SimpleCounter(), Duration.ofMinutes(running ? 1 : 0));
  }

  /** For a running Flink job, which waits out an outage. It must have the lock of this table. */
  public static TargetLocks whileRunning(MySql server, TableName table) {
    TargetLocks locks = new TargetLocks(server, true, LEASE_SECONDS);
    locks.resume(Target.replaced(table));
    return locks;
  }

  /**
   * For a program's main method, where an error is a refusal. If {@link #mainRunsAgain}, the holder
   * of a lock may be this job itself, so {@link #take} does nothing.
   */
  public static TargetLocks inMain(MySql server, ReadableConfig flink) {
    TargetLocks locks = new TargetLocks(server, false, LEASE_SECONDS);
    locks.takesNoLock = mainRunsAgain(flink);
    return locks;
  }

  /** In application mode with high availability, each new JobManager runs main again. */
  public static boolean mainRunsAgain(ReadableConfig flink) {
    return "embedded".equals(flink.get(DeploymentOptions.TARGET))
        && !flink.get(HighAvailabilityOptions.HA_MODE).equalsIgnoreCase("none");
  }

  public MySql mysql() {
    return mysql;
  }

  public Session session() {
    return session;
  }

  public boolean running() {
    return running;
  }

  /** Refuses a target that another job writes to. */
  public void take(Target target) {
    if (!held.contains(target) && !takesNoLock) {
      OptionalLong holder = call(c -> lockOn(c, target).takeOrHolder(c, waitSeconds));
      if (holder.isPresent()) {
        waitSeconds = 0; // One wait is enough for all the locks of a killed job.
        throw new Refusal(conflict(target, holder.getAsLong()));
      }
      held.add(target);
    }
  }

  /** Returns false for a table that another job writes to. */
  public boolean tryTake(TableName table) {
    try {
      take(Target.replaced(table));
      return true;
    } catch (Refusal anotherJob) {
      return false;
    }
  }

  /**
   * For a job that may have held this lock before a restart. Call it before the session is used,
   * which then takes the lock as it does after a lost connection.
   */
  public void resume(Target target) {
    held.add(target);
  }

  /** Renews the lease. Throws {@link Fatal} if another job has taken a lock during an outage. */
  public void renew() {
    call(connection -> Sql.execute(connection, "DO 0"));
    renewedAt = System.nanoTime();
  }

  /** Renews the lease now and then. Call this about every second. */
  public void keepAlive() {
    if (System.nanoTime() - renewedAt > RENEWAL_NANOS) {
      renew();
    }
  }

  @Override
  public void close() {
    session.close();
  }

  private <T> T call(FunctionWithException<Connection, T, SQLException> work) {
    try {
      return session.call(work);
    } catch (SQLException e) {
      throw running ? SqlErrors.failure(e, mysql) : new Refusal(SqlErrors.explain(e, mysql), e);
    }
  }

  /**
   * The holder may be this job's own earlier connection, if the network has cut it and MySQL has
   * not noticed. So only a holder that outlasts the lease is another job.
   */
  private void takeAgain(Connection connection) throws SQLException {
    for (Target target : held) {
      NamedLock lock = lockOn(connection, target);
      OptionalLong holder = lock.takeOrHolder(connection, leaseSeconds + SHORT_WAIT_SECONDS);
      if (holder.isPresent() && isAltering(connection, holder.getAsLong())) {
        throw new SQLTransientException(
            "An earlier ALTER of " + target.table() + " is still running");
      } else if (holder.isPresent()) {
        throw new Fatal(conflict(target, holder.getAsLong()));
      }
    }
  }

  /** MySQL finishes the ALTER of a connection that is gone, and keeps its locks until then. */
  private static boolean isAltering(Connection connection, long holder) throws SQLException {
    String altering =
        "SELECT 1 FROM information_schema.processlist WHERE id = ? AND info LIKE 'ALTER TABLE%'";
    return !Sql.query(connection, altering, row -> true, holder).isEmpty();
  }

  private static NamedLock lockOn(Connection connection, Target target) throws SQLException {
    return NamedLock.onTable(connection, target.purpose(), target.table());
  }

  private static String conflict(Target target, long holder) {
    return "Another instance of this job is writing to %s, or another job is, on MySQL connection %s. Stop it first."
        .formatted(target.table(), holder);
  }
}
