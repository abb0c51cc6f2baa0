package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.config.Options;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Flink settings that hold unless the user's own configuration says otherwise. */
public final class FlinkDefaults {
  private static final String LOOPBACK = "127.0.0.1";

  private FlinkDefaults() {}

  /** Sets those of the defaults for which the environment has no value yet. */
  public static void apply(StreamExecutionEnvironment env, Configuration defaults) {
    Map<String, String> missing = new HashMap<>(defaults.toMap());
    missing.keySet().removeAll(env.getConfiguration().toMap().keySet());
    env.configure(Configuration.fromMap(missing));
  }

  /** Checkpoints that outlive a cancel, restarts with back-off, and no Kryo. */
  public static Configuration recovery() {
    return new Configuration()
        .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(5))
        .set(
            CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
            ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION)
        .set(RestartStrategyOptions.RESTART_STRATEGY, "exponential-delay")
        .set(
            RestartStrategyOptions.RESTART_STRATEGY_EXPONENTIAL_DELAY_MAX_BACKOFF,
            Duration.ofSeconds(30))
        .set(PipelineOptions.GENERIC_TYPES, false);
  }

  /**
   * For a Flink inside this process: loopback only, and a low parallelism, to limit MySQL's load.
   */
  @Internal
  public static Configuration embedded(Options options) {
    Configuration config =
        new Configuration()
            .set(CoreOptions.DEFAULT_PARALLELISM, 2)
            .set(JobManagerOptions.BIND_HOST, LOOPBACK)
            .set(TaskManagerOptions.BIND_HOST, LOOPBACK)
            .set(TaskManagerOptions.HOST, LOOPBACK)
            .set(RestOptions.BIND_ADDRESS, LOOPBACK)
            .set(RestOptions.ADDRESS, LOOPBACK)
            .set(WebOptions.SUBMIT_ENABLE, false);
    options
        .find(LaunchOptions.WEB_PORT)
        .ifPresent(
            port -> {
              config.set(RestOptions.BIND_PORT, port.toString());
              Progress.say("Flink's web UI: http://" + LOOPBACK + ":" + port);
            });
    MetricsEndpoint.requireReporters(options.flink());
    options
        .find(LaunchOptions.METRICS_PORT)
        .map(port -> MetricsEndpoint.serve(options.get(LaunchOptions.METRICS_HOST), port))
        .ifPresent(config::addAll);
    return config;
  }
}
