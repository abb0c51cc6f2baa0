package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.launch.FlinkDefaults;
import java.time.Duration;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** What a statement's job does about a failure. */
enum Recovery {
  /** It fails, because a second attempt would print or write rows twice. */
  NONE,
  /** It starts over, and overwrites its own rows. */
  RESTART,
  /** It goes on from its last checkpoint. */
  CHECKPOINTS;

  /** The user's settings decide how to restart and checkpoint, but not whether that is safe. */
  void configure(StreamExecutionEnvironment env) {
    Configuration config = new Configuration();
    switch (this) {
      case NONE -> env.configure(config.set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
      // Few attempts, as a bad CAST fails each of them. An outage is waited out within an attempt.
      case RESTART ->
          FlinkDefaults.apply(
              env,
              config
                  .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
                  .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, 3)
                  .set(
                      RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY,
                      Duration.ofSeconds(1)));
      case CHECKPOINTS -> FlinkDefaults.apply(env, FlinkDefaults.recovery());
    }
    if (this != CHECKPOINTS) {
      env.getCheckpointConfig().disableCheckpointing();
    }
  }
}
