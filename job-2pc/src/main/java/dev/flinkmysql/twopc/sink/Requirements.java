package dev.flinkmysql.twopc.sink;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.CheckpointingMode;

/** What the protocols need of Flink's configuration and of the server. */
final class Requirements {
  /** The first release with xa_detach_on_prepare was 8.0.29; 8.0.30 made XA safe in a crash. */
  private static final int[] OLDEST_SERVER = {8, 0, 30};

  private Requirements() {}

  /** In batch mode Flink commits at the end of the input, with no checkpoint. */
  static void checkpoints(ReadableConfig flink) {
    if (flink.get(ExecutionOptions.RUNTIME_MODE) == RuntimeExecutionMode.BATCH) {
      return;
    }
    if (flink
        .getOptional(CheckpointingOptions.CHECKPOINTING_INTERVAL)
        .orElse(Duration.ZERO)
        .isZero()) {
      throw new Refusal(
          "The sink commits with checkpoints, and they are off. Call env.enableCheckpointing(5000), or use the Flink setting %s=5s."
              .formatted(CheckpointingOptions.CHECKPOINTING_INTERVAL.key()));
    }
    require(
        flink, CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE, CheckpointingMode.EXACTLY_ONCE);
    require(flink, CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH, true);
  }

  private static <V> void require(ReadableConfig flink, ConfigOption<V> option, V needed) {
    if (!flink.get(option).equals(needed)) {
      throw new Refusal(
          "Exactly once needs the Flink setting %s=%s.".formatted(option.key(), needed));
    }
  }

  /**
   * With high availability a new JobManager runs {@code main} again, and finds the checkpoint only
   * afterwards. The writers, which know for certain, check again.
   */
  static boolean startsWithoutState(ReadableConfig flink) {
    return flink.getOptional(StateRecoveryOptions.SAVEPOINT_PATH).isEmpty()
        && flink.get(HighAvailabilityOptions.HA_MODE).equalsIgnoreCase("NONE");
  }

  static void server(Connection connection) throws SQLException {
    // The version in the connection's metadata may be that of a proxy.
    version(Sql.query(connection, "SELECT VERSION()", row -> row.getString(1)).get(0));
  }

  static void version(String version) {
    int[] numbers = Stream.of(version.split("\\D+")).limit(3).mapToInt(Integer::parseInt).toArray();
    if (version.contains("MariaDB") || Arrays.compare(numbers, OLDEST_SERVER) < 0) {
      throw new Refusal("The sink needs MySQL 8.0.30 or newer, and the server is " + version + ".");
    }
  }

  /**
   * An ALTER TABLE that waits for a prepared branch makes every other statement wait too. The job
   * must start all the same, because it is the one to end that branch.
   */
  static void privileges(Connection connection, Table table, Privilege... needed)
      throws SQLException {
    Sql.execute(connection, "SET SESSION lock_wait_timeout = 3");
    try {
      Privilege.require(connection, table, needed);
    } catch (SQLException e) {
      if (e.getErrorCode() != MysqlErrorNumbers.ER_LOCK_WAIT_TIMEOUT) {
        throw e;
      }
      Progress.say(
          "%s waits behind an ALTER TABLE or LOCK TABLES of another session. The job first ends its own prepared XA branches, which may be holding that up."
              .formatted(table.name()));
    }
  }

  static void xa(Connection connection) throws SQLException {
    XaBranches.requirePrivilege(connection);
    if (!Sql.query(connection, "SELECT @@xa_detach_on_prepare", row -> row.getBoolean(1)).get(0)) {
      throw new Refusal(
          """
          With xa_detach_on_prepare off, no committer could finish a writer's branch.
          Let the sink use write-ahead, which is its default, or run:
            SET PERSIST xa_detach_on_prepare = ON;""");
    }
  }
}
