package dev.flinkmysql.periodic.ledger;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/** A session that holds the {@link TargetLock}, and takes it again whenever it reconnects. */
public final class LockedSession implements AutoCloseable {
  /** If this job's machine vanishes, the server ends the idle connection, and frees the lock. */
  private static final int LEASE_SECONDS = 60;

  private static final long PING_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final Session session;
  private final Ledger ledger;
  private @Nullable Connection holder;
  private long lastUse = System.nanoTime();

  public LockedSession(MySql target, Ledger ledger) {
    this.session =
        new Session(target.withSession("wait_timeout=" + LEASE_SECONDS), new SimpleCounter());
    this.ledger = ledger;
  }

  public <T> T call(FunctionWithException<Connection, T, SQLException> work) throws SQLException {
    return session.call(connection -> work.apply(locked(connection)));
  }

  public <T> T transaction(FunctionWithException<Connection, T, SQLException> work)
      throws SQLException {
    return session.transaction(connection -> work.apply(locked(connection)));
  }

  /** To be called about every second. */
  public void keepAlive() throws SQLException {
    if (System.nanoTime() - lastUse > PING_NANOS) {
      call(connection -> Sql.execute(connection, "DO 0"));
    }
  }

  @Override
  public void close() {
    session.close();
  }

  private Connection locked(Connection connection) throws SQLException {
    if (!connection.equals(holder)) {
      // Waits out a lease, in case the holder is this job's own lost connection.
      Optional<String> conflict = TargetLock.take(connection, ledger, LEASE_SECONDS + 10);
      if (conflict.isPresent()) {
        throw new Fatal(conflict.get());
      }
      holder = connection;
    }
    lastUse = System.nanoTime();
    return connection;
  }
}
