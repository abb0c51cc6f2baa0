package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.config.Options;
import java.nio.file.Path;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs a job in this process, from where the same command last stopped. */
final class EmbeddedRun {
  private static final int STOP_SECONDS = 20;

  private EmbeddedRun() {}

  static void run(Job job, StreamExecutionEnvironment env, Options options) throws Exception {
    String name = job.command().name();
    Path root = Path.of(options.get(LaunchOptions.STATE_DIR));
    try (StateDirectory state =
        StateDirectory.lock(root, name, job.identity().apply(options).toString())) {
      Configuration defaults = FlinkDefaults.embedded(options);
      defaults.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, uri(state.thisRun()));
      state
          .newest()
          .ifPresent(path -> defaults.set(StateRecoveryOptions.SAVEPOINT_PATH, uri(path)));
      FlinkDefaults.apply(env, defaults);
      job.define(env, options);
      env.getConfiguration()
          .getOptional(StateRecoveryOptions.SAVEPOINT_PATH)
          .ifPresent(path -> Progress.say("Resuming from " + path));

      JobClient client = env.executeAsync(name);
      Thread onSignal = new Thread(() -> stop(client, state.thisRun()));
      Runtime.getRuntime().addShutdownHook(onSignal);
      try {
        client.getJobExecutionResult().get();
      } finally {
        // A job stopped with a savepoint also ends well, but its state must stay.
        if (!removeHook(onSignal)) {
          Thread.currentThread().join();
        }
      }
      state.delete();
    }
  }

  /** False if the JVM is already going down. It then halts as soon as the hook is done. */
  private static boolean removeHook(Thread hook) {
    try {
      return Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      return false;
    }
  }

  /** A savepoint lets the sinks commit what they hold, so no lock outlives the process. */
  private static void stop(JobClient client, Path directory) {
    try {
      client
          .stopWithSavepoint(false, uri(directory), SavepointFormatType.CANONICAL)
          .get(STOP_SECONDS, TimeUnit.SECONDS);
      Progress.say("Stopped with a savepoint. The same command goes on from here.");
    } catch (ExecutionException | TimeoutException | InterruptedException | RuntimeException e) {
      Progress.say("Stopped. The same command goes on from the last checkpoint.");
    }
  }

  /** Not {@code toUri}: Flink does not decode the %20 that it would make of a space. */
  private static String uri(Path path) {
    return "file://" + path.toAbsolutePath();
  }
}
