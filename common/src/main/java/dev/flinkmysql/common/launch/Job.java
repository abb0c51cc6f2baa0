package dev.flinkmysql.common.launch;

import static dev.flinkmysql.common.config.OptionKinds.flag;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.config.Options;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.environment.LocalStreamEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * A command that runs one checkpointed Flink job, embedded or on a cluster.
 *
 * @param identity what the job's state belongs to, such as server, topic and table. An embedded run
 *     resumes only from a run for which these gave the same text.
 * @param needsState false if the servers say where the job goes on. An embedded run then leaves its
 *     checkpoints aside.
 * @param forget what {@code --forget} does on the servers, or null if the job has no such option
 */
public record Job(
    Command command,
    Function<Options, List<?>> identity,
    Pipeline pipeline,
    Predicate<Options> needsState,
    @Nullable Consumer<Options> forget) {

  private static final ConfigOption<Boolean> FORGET =
      flag(
          "forget",
          "Forgets how far earlier runs got, and exits without running the job. Their rows stay.");

  /** Tells a sink, through Flink's configuration, that its errors may suggest {@code --forget}. */
  private static final ConfigOption<Boolean> OFFERS_FORGET =
      ConfigOptions.key("flink-mysql.offers-forget").booleanType().defaultValue(false);

  /** Every job has {@code --state.dir}, since the messages of an embedded run name it. */
  public Job {
    command = command.with(LaunchOptions.STATE_DIR);
  }

  public Job(
      Command command,
      Function<Options, List<?>> identity,
      Pipeline pipeline,
      Predicate<Options> needsState) {
    this(command, identity, pipeline, needsState, null);
  }

  public Job(Command command, Function<Options, List<?>> identity, Pipeline pipeline) {
    this(command, identity, pipeline, options -> true);
  }

  /** Turns checkpoints on, checks the servers, then wires the operators. */
  @FunctionalInterface
  public interface Pipeline {
    void define(StreamExecutionEnvironment env, Options options) throws Exception;
  }

  /**
   * The same job with the option {@code --forget}, which calls {@code forget}, deletes an embedded
   * run's checkpoints, and ends. It never runs the job, because a command may be repeated, by a
   * supervisor for example, and each repetition would write the whole input again.
   *
   * <pre>{@code
   * job.withForget(options -> MySqlSink.forget("orders", target(options)))
   * }</pre>
   */
  public Job withForget(Consumer<Options> forget) {
    return new Job(command.with(FORGET), identity, pipeline, needsState, forget);
  }

  /** Whether the job that is being defined with this configuration has {@code --forget}. */
  @Internal
  public static boolean offersForget(ReadableConfig flink) {
    return flink.get(OFFERS_FORGET);
  }

  /** The body of a {@code main} method. */
  public void run(String[] args) throws Exception {
    command.run(
        args,
        options -> {
          StreamExecutionEnvironment env =
              StreamExecutionEnvironment.getExecutionEnvironment(options.flink());
          if (env instanceof LocalStreamEnvironment) {
            EmbeddedRun.run(this, options);
          } else if (!forgetIfAsked(options)) {
            build(env, options);
            env.execute(command.name());
          }
        });
  }

  /** Does all that {@link #run} does before it submits the job. Tests call this. */
  public void define(StreamExecutionEnvironment env, List<String> args) throws Exception {
    Options options = command.parse(args);
    env.configure(options.flink());
    if (!forgetIfAsked(options)) {
      build(env, options);
    }
  }

  void build(StreamExecutionEnvironment env, Options options) throws Exception {
    if (forget != null) {
      env.configure(new Configuration().set(OFFERS_FORGET, true));
    }
    pipeline.define(env, options);
  }

  /** True if the user has passed {@code --forget}. The job must then not run. */
  boolean forgetIfAsked(Options options) {
    if (forget == null || !options.get(FORGET)) {
      return false;
    }
    forget.accept(options);
    Progress.say(
        "The job was not started. To run it from the beginning, empty its tables, and start it without --forget and without a savepoint.");
    return true;
  }
}
