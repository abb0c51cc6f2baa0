package dev.flinkmysql.periodic;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.periodic.mirror.Verification;
import dev.flinkmysql.periodic.options.PeriodicOptions;
import java.util.Arrays;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The entry point. It runs {@link MirrorJob}, {@link UserStatsJob} or a verification. */
@Internal
public final class PeriodicJob {
  static final Job JOB =
      new Job(
          new Command(
              "periodic",
              "Analyses or mirrors MySQL tables into MySQL, every minute.\n"
                  + "With verify as its first argument, it only compares the sources with their targets.",
              PeriodicOptions.ALL),
          PeriodicOptions::identity,
          PeriodicJob::define);

  private PeriodicJob() {}

  public static void main(String[] args) throws Exception {
    if (args.length > 0 && args[0].equalsIgnoreCase("verify")) {
      String[] rest = Arrays.copyOfRange(args, 1, args.length);
      JOB.command().run(rest, options -> Verification.run(options, System.out::println));
    } else {
      JOB.run(args);
    }
  }

  private static void define(StreamExecutionEnvironment env, Options options) {
    Optional<String> analysis = options.find(PeriodicOptions.ANALYSIS);
    if (analysis.isEmpty()) {
      MirrorJob.define(env, options);
    } else if (analysis.get().matches("(?i)user[-_]stats")) {
      UserStatsJob.define(env, options);
    } else {
      String script = analysis.get().matches("(?i).*\\.sql") ? analysis.get() : "report.sql";
      throw new Refusal(
          "'%s' is not a valid analysis: the one built in is user-stats. For a report in SQL, run:%n  bin/run sql --file %s --interval '1 min'"
              .formatted(
                  analysis.get(),
                  script.matches("[\\w./-]+") ? script : "'" + script.replace("'", "'\\''") + "'"));
    }
  }
}
