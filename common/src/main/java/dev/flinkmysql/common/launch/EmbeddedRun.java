package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs a job in this process, from where the same command last stopped. */
final class EmbeddedRun {
  private static final int PAUSE_SECONDS = 5;

  private EmbeddedRun() {}

  static void run(Job job, Options options) throws Exception {
    boolean stateIsGiven = options.flink().contains(StateRecoveryOptions.SAVEPOINT_PATH);
    boolean outdated = false;
    while (true) {
      try {
        runOnce(job, options, outdated);
        return;
      } catch (Refusal refusal) {
        // Only the first start is refused in an outage. A later one waits, as a running job does.
        if (!outdated || !Outage.caused(refusal)) {
          throw refusal;
        }
        Progress.say(String.valueOf(refusal.getMessage()).split("\\R")[0] + " Retrying.");
        TimeUnit.SECONDS.sleep(PAUSE_SECONDS);
      } catch (ExecutionException failure) {
        Optional<NewStart> cause = NewStart.in(failure);
        if (cause.isEmpty() || stateIsGiven) {
          throw failure;
        }
        outdated = true;
        Progress.say(cause.get().getMessage() + " Starting again from the positions in MySQL.");
      }
    }
  }

  private static void runOnce(Job job, Options options, boolean outdated) throws Exception {
    String name = job.command().name();
    Path root = Path.of(options.get(LaunchOptions.STATE_DIR));
    try (StateDirectory state =
        StateDirectory.lock(root, name, job.identity().apply(options).toString())) {
      // The checkpoints stay if the sink refuses to forget.
      if (job.forgetIfAsked(options)) {
        state.startOver();
        return;
      }
      Configuration defaults = FlinkDefaults.embedded(options);
      defaults.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, StateDirectory.uri(state.thisRun()));
      if (state.newest().isPresent() && !outdated && job.needsState().test(options)) {
        defaults.set(StateRecoveryOptions.SAVEPOINT_PATH, StateDirectory.uri(state.newest().get()));
      }
      // A job that works in rounds prints a line for each round instead.
      if (!job.command().options().contains(Rounds.INTERVAL)) {
        ProgressReporter.enable(defaults);
      }
      StreamExecutionEnvironment env =
          StreamExecutionEnvironment.getExecutionEnvironment(options.flink());
      FlinkDefaults.apply(env, defaults);
      job.build(env, options);
      ConvertingRocksDb.substitute((Configuration) env.getConfiguration());
      env.getConfiguration()
          .getOptional(StateRecoveryOptions.SAVEPOINT_PATH)
          .ifPresent(path -> Progress.say("Resuming from " + path));

      JobClient client = env.executeAsync(name);
      try (StopOnSignal unused = new StopOnSignal(client, state, "The same command")) {
        ProgressReporter.showUntil(client.getJobExecutionResult());
      }
      state.delete();
    }
  }
}
