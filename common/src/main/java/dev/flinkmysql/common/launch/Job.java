package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.config.Options;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.streaming.api.environment.LocalStreamEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A command that runs one checkpointed Flink job, embedded or on a cluster.
 *
 * @param identity what the job's state belongs to, such as server, topic and table. An embedded run
 *     resumes only from a run for which these gave the same text.
 */
public record Job(Command command, Function<Options, List<?>> identity, Pipeline pipeline) {

  /** Checks the servers, then wires the operators. */
  @FunctionalInterface
  public interface Pipeline {
    void define(StreamExecutionEnvironment env, Options options) throws Exception;
  }

  /** The body of a {@code main} method. */
  public void run(String[] args) throws Exception {
    command.run(
        args,
        options -> {
          StreamExecutionEnvironment env =
              StreamExecutionEnvironment.getExecutionEnvironment(options.flink());
          if (env instanceof LocalStreamEnvironment) {
            EmbeddedRun.run(this, env, options);
          } else {
            define(env, options);
            env.execute(command.name());
          }
        });
  }

  /** Does all that {@link #run} does before it submits the job. Tests call this. */
  public void define(StreamExecutionEnvironment env, List<String> args) throws Exception {
    Options options = command.parse(args);
    env.configure(options.flink());
    define(env, options);
  }

  void define(StreamExecutionEnvironment env, Options options) throws Exception {
    FlinkDefaults.apply(env, FlinkDefaults.recovery());
    pipeline.define(env, options);
  }
}
