package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.common.mysql.TargetLocks.Target;
import dev.flinkmysql.sql.usage.Usage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/** The {@link TargetLocks} of a script's bounded INSERTs, on each server that they write to. */
final class ScriptLocks implements AutoCloseable {
  private static final int RENEWAL_SECONDS = 5;

  private final Map<String, TargetLocks> byServer = new HashMap<>();

  /** The script's own thread waits for Flink, so another one renews the leases. */
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("target-locks"));

  private ScriptLocks() {}

  /**
   * Locks each table that an INSERT overwrites. Different statements may add to one table, so an
   * INSERT INTO takes a lock only if it is scheduled, and that keeps only the same statement away.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The task never fails, and close() ends it.
  static ScriptLocks take(List<Step> inserts, boolean scheduled, ReadableConfig flink) {
    ScriptLocks locks = new ScriptLocks();
    try {
      for (Step insert : inserts) {
        for (Usage.Written written : insert.usage().written()) {
          TableName table = written.table();
          if (insert.usage().overwrites(table)) {
            locks.take(written.mysql(), Target.replaced(table), flink);
          } else if (scheduled) {
            String statement = insert.fingerprint().substring(0, 8);
            locks.take(written.mysql(), new Target(table, statement), flink);
          }
        }
      }
      locks.renew();
    } catch (Refusal | Fatal e) {
      locks.close();
      throw new Refusal(String.valueOf(e.getMessage()));
    }
    locks.timer.scheduleWithFixedDelay(
        locks::tryRenew, RENEWAL_SECONDS, RENEWAL_SECONDS, TimeUnit.SECONDS);
    return locks;
  }

  private void take(MySql mysql, Target target, ReadableConfig flink) {
    // A script may name one server by two URLs, and must not wait for its own lock then.
    String identify = "SELECT CONCAT_WS(' ', @@server_uuid, @@hostname, @@port)";
    String server = mysql.check(c -> Sql.query(c, identify, row -> row.getString(1))).get(0);
    TargetLocks locks = byServer.computeIfAbsent(server, key -> TargetLocks.inMain(mysql, flink));
    if (TargetLocks.mainRunsAgain(flink)) {
      locks.resume(target);
    } else {
      locks.take(target);
    }
  }

  boolean isEmpty() {
    return byServer.isEmpty();
  }

  /** Call this before a write, since an outage may have ended the locks. */
  void confirm() throws StepFailed {
    try {
      renew();
    } catch (Refusal unreachable) {
      throw new StepFailed(String.valueOf(unreachable.getMessage()), unreachable);
    }
  }

  private synchronized void renew() {
    byServer.values().forEach(TargetLocks::renew);
  }

  private void tryRenew() {
    try {
      renew();
    } catch (Refusal | Fatal ignored) {
      // If the cause remains, confirm() reports it on the script's thread.
    }
  }

  @Override
  public void close() {
    timer.shutdownNow();
    byServer.values().forEach(TargetLocks::close);
  }
}
