package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.launch.StateDirectory;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.sql.usage.Usage;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.flink.metrics.SimpleCounter;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a second instance of a scheduled script off its targets, wherever that is started. The
 * locks are MySQL's, and end with their connection, so a killed run leaves nothing to clean up.
 */
final class InstanceLock implements AutoCloseable {
  /** Time for the server to notice that a killed run has gone. */
  private static final int WAIT_SECONDS = 2;

  private static final long LONGEST_WAIT_TIMEOUT = Duration.ofDays(365).toSeconds();

  private record Target(MySql mysql, Session session, TableName table, String purpose) {}

  private final Map<String, Session> sessions = new HashMap<>();
  private final List<Target> targets = new ArrayList<>();
  private final Map<Target, Long> heldOnConnection = new HashMap<>();
  private @Nullable StateDirectory folder;

  private InstanceLock(List<Step> inserts, Duration interval) {
    // The connection is idle between rounds, and must outlast the server's wait_timeout.
    long idle = Math.min(interval.plusHours(8).toSeconds(), LONGEST_WAIT_TIMEOUT);
    for (Step step : inserts) {
      // Different statements may add to one table, but only one may replace it.
      String purpose = step.usage().overwrites() ? "report" : step.fingerprint().substring(0, 8);
      for (Usage.Written table : step.usage().written()) {
        MySql mysql = table.mysql().withSession("wait_timeout=" + idle);
        Session session =
            sessions.computeIfAbsent(
                mysql.address().replaceFirst("(//[^/]*).*", "$1"),
                server -> new Session(mysql, new SimpleCounter(), Duration.ZERO));
        targets.add(new Target(mysql, session, table.table(), purpose));
      }
    }
  }

  static InstanceLock take(Options options, List<Step> steps, Duration interval, boolean embedded)
      throws IOException {
    List<Step> inserts = steps.stream().filter(Step::isBoundedInsert).toList();
    InstanceLock lock = new InstanceLock(inserts, interval);
    try {
      lock.confirm();
    } catch (StepFailed | Fatal e) {
      lock.close();
      throw new Refusal(String.valueOf(e.getMessage()));
    }
    // With no target in MySQL, a file is all that two instances have in common.
    if (embedded && lock.targets.isEmpty() && !inserts.isEmpty()) {
      lock.folder =
          StateDirectory.lock(
              Path.of(options.get(LaunchOptions.STATE_DIR)),
              "sql",
              "rounds " + inserts.stream().map(Step::fingerprint).toList());
    }
    return lock;
  }

  /** Takes the locks again, since an outage may have ended their connection. */
  void confirm() throws StepFailed {
    for (Target target : targets) {
      try {
        OptionalLong holder = target.session().call(connection -> take(connection, target));
        if (holder.isPresent()) {
          throw new Fatal(
              "Another instance of this job is writing to %s, on MySQL connection %s. Stop it first."
                  .formatted(target.table(), holder.getAsLong()));
        }
      } catch (SQLException e) {
        throw new StepFailed(SqlErrors.explain(e, target.mysql()), e);
      }
    }
  }

  private OptionalLong take(Connection connection, Target target) throws SQLException {
    NamedLock lock = NamedLock.onTable(connection, target.purpose(), target.table());
    OptionalLong holder = lock.takeOrHolder(connection, WAIT_SECONDS);
    if (holder.isEmpty()) {
      heldOnConnection.put(
          target, Sql.query(connection, "SELECT CONNECTION_ID()", row -> row.getLong(1)).get(0));
    } else if (holder.getAsLong() == heldOnConnection.getOrDefault(target, -1L)) {
      // Our own connection, which the network has cut without the server noticing.
      lock.seize(connection);
      return take(connection, target);
    }
    return holder;
  }

  @Override
  public void close() throws IOException {
    sessions.values().forEach(Session::close);
    if (folder != null) {
      folder.close();
    }
  }
}
