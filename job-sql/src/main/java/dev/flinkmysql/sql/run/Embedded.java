package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.LaunchOptions;
import java.nio.file.Path;
import java.util.UUID;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.streaming.api.environment.LocalStreamEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;

/** The settings for bin/run, where each job gets a small Flink of its own in this process. */
public final class Embedded {
  private Embedded() {}

  /** The user's -D settings, over ours if there is no cluster. */
  public static Configuration configuration(Options options) {
    if (!(StreamExecutionEnvironment.getExecutionEnvironment() instanceof LocalStreamEnvironment)) {
      return options.flink();
    }
    // No later run resumes from these.
    Path checkpoints = Path.of(options.get(LaunchOptions.STATE_DIR), "sql-" + UUID.randomUUID());
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> FileUtils.deleteDirectoryQuietly(checkpoints.toFile())));
    Configuration config =
        FlinkDefaults.embedded(options)
            .set(
                CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                "file://" + checkpoints.toAbsolutePath())
            // Batch joins and sorts work in this memory, which lies outside the heap, and spill.
            .set(TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.ofMebiBytes(512))
            // An added jar may hold copies of our classes, which must not be loaded twice.
            .set(CoreOptions.CLASSLOADER_RESOLVE_ORDER, "parent-first");
    // A job that runs beside another takes the next port.
    options
        .find(LaunchOptions.WEB_PORT)
        .ifPresent(port -> config.set(RestOptions.BIND_PORT, port + "-" + (port + 9)));
    config.addAll(options.flink());
    return config;
  }
}
