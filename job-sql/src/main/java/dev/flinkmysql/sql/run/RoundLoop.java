package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.FailureText;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.launch.Outage;
import dev.flinkmysql.common.launch.Rounds;
import dev.flinkmysql.common.launch.StateDirectory;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.api.config.OptimizerConfigOptions;
import org.jspecify.annotations.Nullable;

/** Runs a script on a schedule. One thread runs the rounds, so they cannot overlap. */
final class RoundLoop {
  /** The rehearsal found the table, so it is between two renames, or a backup is being loaded. */
  private static final Pattern TABLE_IS_AWAY =
      Pattern.compile("Object '.*' not found|Cannot find table|does not exist");

  private final Options options;
  private final List<Step> steps;
  private final boolean embedded;
  private final Duration interval;
  private final long rounds;

  /**
   * The step at which an outage has interrupted this round, once the round has finished an INSERT
   * that cannot be repeated. The next try goes on from there.
   */
  private int resumeAt;

  RoundLoop(Options options, List<Step> steps, boolean embedded) {
    this.options = options;
    this.steps = steps;
    this.embedded = embedded;
    this.interval = options.get(Rounds.INTERVAL);
    this.rounds = Rounds.count(options);
    for (Step step : steps) {
      if (step.setup().endless() && step.kind() != Kind.EXPLAIN) {
        throw step.statement()
            .refusal(
                0,
                """
                This statement is a stream, so its round would never end. Leave out --interval and --rounds,
                or make its source bounded, for Kafka with 'scan.bounded.mode' = 'latest-offset'.""");
      }
    }
  }

  /**
   * An adaptive join compiles its code in the JobManager, which takes half a second in every round.
   */
  static Configuration defaults() {
    return new Configuration()
        .set(
            OptimizerConfigOptions.TABLE_OPTIMIZER_ADAPTIVE_BROADCAST_JOIN_STRATEGY,
            OptimizerConfigOptions.AdaptiveBroadcastJoinStrategy.NONE)
        .set(
            OptimizerConfigOptions.TABLE_OPTIMIZER_ADAPTIVE_SKEWED_JOIN_OPTIMIZATION_STRATEGY,
            OptimizerConfigOptions.AdaptiveSkewedJoinOptimizationStrategy.NONE);
  }

  /** Each round gets a new execution, so nothing that Flink's planner keeps can pile up. */
  void run(Supplier<Execution> executions, ReadableConfig flink)
      throws IOException, InterruptedException {
    List<Step> inserts = steps.stream().filter(Step::isBoundedInsert).toList();
    try (ScriptLocks locks = ScriptLocks.take(inserts, /* scheduled= */ true, flink);
        StateDirectory unused = locks.isEmpty() ? lockFolder(inserts) : null) {
      for (long round = 1; round <= rounds; ) {
        long start = System.nanoTime();
        if (runRound(round, executions.get(), locks)) {
          round++;
        }
        if (round <= rounds) {
          TimeUnit.NANOSECONDS.sleep(start + interval.toNanos() - System.nanoTime());
        }
      }
    }
  }

  /** With no target in MySQL, a file is all that two instances of the script have in common. */
  private @Nullable StateDirectory lockFolder(List<Step> inserts) throws IOException {
    Path root = Path.of(options.get(LaunchOptions.STATE_DIR));
    String script = "rounds " + inserts.stream().map(Step::fingerprint).toList();
    return embedded && !inserts.isEmpty() ? StateDirectory.lock(root, "sql", script) : null;
  }

  /** False if an outage has failed the round. */
  private boolean runRound(long round, Execution execution, ScriptLocks locks)
      throws InterruptedException {
    long start = System.nanoTime();
    int next = 0;
    try {
      locks.confirm();
      for (; next < steps.size(); next++) {
        if (next >= resumeAt || steps.get(next).kind() == Kind.DECLARATION) {
          execution.run(steps.get(next), "");
        }
      }
    } catch (StepFailed e) {
      String cause = String.valueOf(e.getMessage());
      if (steps.get(next).appends() && BoundedInserts.mayHaveCommitted(steps.get(next), e)) {
        throw new Fatal(
            cause
                + "\nThis INSERT may have committed rows, and another try would add them twice."
                + " On a cluster, first make sure that its Flink job has ended."
                + " Remove the rows that this round's INSERTs have added, and start the script again.");
      }
      if (!Outage.caused(e) && !lacksTable(e)) {
        throw new Fatal(cause);
      }
      if (steps.subList(0, next).stream().anyMatch(Step::cannotRepeat)) {
        resumeAt = Math.max(resumeAt, next);
      }
      Progress.say(
          "round %s failed, and will be tried again: %s".formatted(round, cause.split("\n", 2)[0]));
      // With a short interval, a server that is down would be asked without a pause.
      TimeUnit.SECONDS.sleep(1);
      return false;
    }
    resumeAt = 0;
    Progress.say(
        String.format(
            Locale.ROOT, "round %d: done in %.2f s", round, (System.nanoTime() - start) / 1e9));
    return true;
  }

  /**
   * Flink's planner reports a missing table in its own words, with no error of MySQL as a cause.
   */
  private static boolean lacksTable(StepFailed failure) {
    return FailureText.chain(failure).stream()
        .filter(cause -> cause instanceof Refusal || cause instanceof ValidationException)
        .anyMatch(cause -> TABLE_IS_AWAY.matcher(String.valueOf(cause.getMessage())).find());
  }
}
