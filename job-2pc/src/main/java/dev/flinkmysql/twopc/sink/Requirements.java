package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Sql;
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
          "The sink commits with checkpoints, and they are off. Pass -D%s=5s."
              .formatted(CheckpointingOptions.CHECKPOINTING_INTERVAL.key()));
    }
    require(
        flink, CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE, CheckpointingMode.EXACTLY_ONCE);
    require(flink, CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH, true);
  }

  private static <V> void require(ReadableConfig flink, ConfigOption<V> option, V needed) {
    if (!flink.get(option).equals(needed)) {
      throw new Refusal("Exactly once needs -D%s=%s.".formatted(option.key(), needed));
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
    version(connection.getMetaData().getDatabaseProductVersion());
  }

  static void version(String version) {
    int[] numbers = Stream.of(version.split("\\D+")).limit(3).mapToInt(Integer::parseInt).toArray();
    if (version.contains("MariaDB") || Arrays.compare(numbers, OLDEST_SERVER) < 0) {
      throw new Refusal("The sink needs MySQL 8.0.30 or newer, and the server is " + version + ".");
    }
  }

  static void xa(Connection connection) throws SQLException {
    Branches.requirePrivilege(connection);
    if (!Sql.query(connection, "SELECT @@xa_detach_on_prepare", row -> row.getBoolean(1)).get(0)) {
      throw new Refusal(
          """
          With xa_detach_on_prepare off, no committer could finish a writer's branch.
          Pass --sink.write-ahead, or run:
            SET PERSIST xa_detach_on_prepare = ON;""");
    }
  }
}
