package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Fatal;
import java.util.function.UnaryOperator;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.config.Property;

/**
 * Shows on the console of bin/run why a job restarts or a checkpoint fails. Flink tells that only
 * to its log, and without these lines a job that makes no progress would look like an idle one.
 */
final class FailureConsole extends AbstractAppender {
  private final UnaryOperator<String> mask;

  private FailureConsole(UnaryOperator<String> mask) {
    super("failures", null, null, true, Property.EMPTY_ARRAY);
    this.mask = mask;
  }

  static void attach(UnaryOperator<String> mask) {
    FailureConsole console = new FailureConsole(mask);
    console.start();
    LoggerConfig root = LoggerContext.getContext(false).getConfiguration().getRootLogger();
    root.removeAppender(console.getName());
    root.addAppender(console, null, null);
  }

  @Override
  public void append(LogEvent event) {
    Throwable failure = event.getThrown();
    RunProcess.haltIfOutOfMemory(failure);
    // A fatal error ends the job, and is printed then.
    if (failure == null || FailureText.chain(failure).stream().anyMatch(Fatal.class::isInstance)) {
      return;
    }
    String text = event.getMessage().getFormattedMessage();
    if (text.startsWith("Failed to trigger or complete checkpoint")
        && failure instanceof CheckpointException checkpoint) {
      switch (checkpoint.getCheckpointFailureReason()) {
        case IO_EXCEPTION, CHECKPOINT_ASYNC_EXCEPTION, FINALIZE_CHECKPOINT_FAILURE ->
            show("A checkpoint", failure, ". Check that --state.dir is writable and has room.");
        case CHECKPOINT_DECLINED, CHECKPOINT_EXPIRED -> show("A checkpoint", failure, "");
        default -> {} // The others follow from a restart or a stop.
      }
    } else if (isRestart(text, failure)) {
      FailureText.wrongSetup(failure)
          .map(mask)
          .ifPresent(cure -> RunProcess.halt("A task failed, and a restart would not help.", cure));
      show("A task", failure, "");
    }
  }

  /**
   * Leaves out two kinds of failure that are shown elsewhere. The SQL runner prints those of a
   * bounded statement, whose tasks are named [vertex-N]. A failed checkpoint has its own line.
   */
  private static boolean isRestart(String text, Throwable failure) {
    return text.matches("(?s)(?!\\[vertex-).* to FAILED on .*|.* recover from a global failure\\.")
        && !String.valueOf(failure.getMessage()).contains("checkpoint tolerable failure");
  }

  private void show(String what, Throwable failure, String advice) {
    String cause = mask.apply(FailureText.root(failure).toString()).split("\\R", 2)[0];
    System.err.printf(
        "%tT %s failed (see %s): %s%s%n",
        System.currentTimeMillis(), what, System.getProperty("log.file"), cause, advice);
  }
}
