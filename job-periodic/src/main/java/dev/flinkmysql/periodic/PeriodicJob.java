package dev.flinkmysql.periodic;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.Job;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The entry point. The two lessons are {@link UserStatsJob} and {@link MirrorJob}. */
public final class PeriodicJob {
  static final Job JOB =
      new Job(
          new Command(
              "periodic",
              "Analyses or mirrors MySQL tables into MySQL, every minute.",
              PeriodicOptions.ALL),
          PeriodicOptions::identity,
          PeriodicJob::define);

  private PeriodicJob() {}

  public static void main(String[] args) throws Exception {
    JOB.run(args);
  }

  private static void define(StreamExecutionEnvironment env, Options options) {
    if (options.find(PeriodicOptions.ANALYSIS).isPresent()) {
      UserStatsJob.define(env, options);
    } else {
      MirrorJob.define(env, options);
    }
  }
}
