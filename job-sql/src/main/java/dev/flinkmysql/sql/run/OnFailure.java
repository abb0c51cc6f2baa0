package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.launch.FlinkDefaults;
import java.time.Duration;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** What a statement's job does about a failure. */
enum OnFailure {
  /** It fails, because a second attempt would print or write rows twice. */
  FAIL,
  /** It starts over, and overwrites its own rows. */
  REPEAT,
  /** It goes on from its last checkpoint. */
  RESUME;

  /** The user's settings decide how to restart and checkpoint, but not whether that is safe. */
  void configure(StreamExecutionEnvironment env, Configuration forStreams) {
    Configuration config = new Configuration();
    switch (this) {
      case FAIL -> env.configure(config.set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
      // A mistake such as a bad CAST fails every attempt, so there are few. The sink itself waits
      // for the end of an outage.
      case REPEAT ->
          FlinkDefaults.apply(
              env,
              config
                  .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
                  .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, 3)
                  .set(
                      RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY,
                      Duration.ofSeconds(1)));
      case RESUME -> FlinkDefaults.apply(env, forStreams);
    }
    if (this != RESUME) {
      env.getCheckpointConfig().disableCheckpointing();
      // flink run -s names the savepoint for every job, and Flink has no call to take it back.
      ((Configuration) env.getConfiguration()).removeConfig(StateRecoveryOptions.SAVEPOINT_PATH);
    }
  }
}
