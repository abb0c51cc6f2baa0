package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.ConvertingRocksDb;
import dev.flinkmysql.common.launch.ProgressReporter;
import dev.flinkmysql.common.launch.StateDirectory;
import dev.flinkmysql.common.launch.StopOnSignal;
import dev.flinkmysql.common.letters.DeadLetterWriter;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.sql.operators.Failures;
import dev.flinkmysql.sql.operators.Mending;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.tables.JdbcInsertSink;
import dev.flinkmysql.sql.usage.Usage;
import dev.flinkmysql.twopc.connector.SinkCommits;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.function.BiFunction;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * A script's streaming INSERTs, as one Flink job. So one checkpoint or savepoint holds them all.
 */
final class StreamJob implements AutoCloseable {
  private final BiFunction<Statement, Throwable, String> explain;
  private final Options options;
  private final List<StreamInsert> inserts = new ArrayList<>();
  private final Set<String> jars = new LinkedHashSet<>();
  private List<Transformation<?>> collected = List.of();

  /** The settings at the last streaming INSERT, which hold for the whole job. */
  private Configuration settings = new Configuration();

  private @Nullable Callable<JobClient> submit;
  private @Nullable JobClient client;
  private @Nullable StopOnSignal stopOnSignal;

  StreamJob(BiFunction<Statement, Throwable, String> explain, Options options) {
    this.explain = explain;
    this.options = options;
  }

  boolean isEmpty() {
    return inserts.isEmpty();
  }

  /** An environment with the same settings, which keeps an INSERT's operators and submits none. */
  StreamExecutionEnvironment collectorFor(StreamExecutionEnvironment env) {
    return new StreamExecutionEnvironment((Configuration) env.getConfiguration()) {
      @Override
      public StreamGraph generateStreamGraph(List<Transformation<?>> sinks) {
        collected = List.copyOf(sinks);
        settings = new Configuration(configuration);
        jars.addAll(configuration.getOptional(PipelineOptions.JARS).orElse(List.of()));
        return super.generateStreamGraph(sinks);
      }

      @Override
      @SuppressWarnings("NullAway") // Flink SQL puts the client in a result that nobody reads.
      public JobClient executeAsync(StreamGraph graph) {
        return null;
      }
    };
  }

  void add(Step step, Statement typed, Environments environments, boolean widened) {
    // Two INSERTs from one topic into one table need different names in MySQL's bookkeeping.
    long sameRoute =
        inserts.stream().filter(other -> StreamInsert.shareRoute(other.step(), step)).count();
    String origin =
        String.join(", ", step.usage().origins()) + (sameRoute == 0 ? "" : " #" + (sameRoute + 1));
    StatementPlanner planner =
        environments.planner(step.statement(), environments.get(step.setup()), origin);
    planner.execute();
    MySql home = environments.connectors().homeOfDeadLetters(planner.usage());
    Failures.Policy failures =
        new Failures.Policy(
            step.statement().place(),
            SqlOptions.skippedFailures(options),
            home == null
                ? null
                : DeadLetterWriter.onDemand(
                    home,
                    StringUtils.abbreviate(
                        Failures.WRITER + String.join(", ", StreamInsert.targets(step)), 255)));
    Mending mending = step.mending(environments.requested(step.setup().settings()), failures);
    inserts.add(
        new StreamInsert(step, typed, origin, planner.usage(), collected, widened, mending));
  }

  /** One text for each pair of a source and a target. */
  Set<String> routes() {
    Set<String> routes = new TreeSet<>();
    for (StreamInsert insert : inserts) {
      Usage usage = insert.step().usage();
      for (String origin : usage.origins()) {
        usage.destinations().forEach(other -> routes.add(Digest.of(origin, other)));
        for (Usage.Written table : usage.written()) {
          routes.add(
              Digest.of(
                  origin, table.mysql(), table.table().database(), StreamInsert.target(table)));
        }
      }
    }
    return routes;
  }

  /**
   * Builds the job, and refuses it if its targets would not come out right. Returns whether it
   * rebuilds a stream that has run before.
   */
  boolean prepare(Journal journal, Optional<String> savepoint, List<Step> steps) {
    boolean fresh = options.get(SqlOptions.FRESH);
    boolean rebuild = options.get(SqlOptions.REBUILD);
    if (isEmpty()) {
      return false;
    }
    Configuration config = new Configuration(settings).set(PipelineOptions.JARS, List.copyOf(jars));
    if (config.getOptional(PipelineOptions.NAME).isEmpty()) {
      config.set(PipelineOptions.NAME, inserts.get(0).step().statement().place());
    }
    journal.stateDirectory().ifPresent(state -> keepStateIn(state, config));
    // After a failover, main runs before the new JobManager has found its checkpoint. So it is not
    // known here whether the job has state, and the sinks check that when they start.
    boolean highlyAvailable = TargetLocks.mainRunsAgain(config);
    if ((fresh || rebuild) && highlyAvailable) {
      throw new Refusal(
          """
          With high availability, an application would repeat --fresh or --rebuild at every failover.
          Run the script once without high availability, stop it with a savepoint, and start the application from that, without the option.""");
    }
    if (rebuild) {
      // The first barrier ends a rebuild, so it must not overtake rows.
      config.set(CheckpointingOptions.ENABLE_UNALIGNED, false);
    }

    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(config);
    StreamGraph graph =
        env.generateStreamGraph(inserts.stream().flatMap(i -> i.sinks().stream()).toList());
    List<StreamInsert.Wired> wired =
        inserts.stream().map(insert -> insert.wire(graph, inserts, rebuild)).toList();
    wired.forEach(insert -> SavedState.note(graph, insert, rebuild));
    StreamStart start = new StreamStart(options, steps, wired, graph);
    Optional<String> path = fresh ? Optional.empty() : journal.stateToRestore(savepoint);
    if (path.isPresent()) {
      start.from(
          path.get(),
          journal.stateDirectory().isPresent(),
          config.get(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE));
    } else if (!highlyAvailable) {
      start.withoutState();
    }

    Configuration restore = (Configuration) env.getConfiguration();
    restore.removeConfig(StateRecoveryOptions.SAVEPOINT_PATH);
    start.path().ifPresent(state -> restore.set(StateRecoveryOptions.SAVEPOINT_PATH, state));
    if (start.isChecked()) {
      // Flink would also refuse the empty state of an idle lookup.
      restore.set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
    }
    graph.setSavepointRestoreSettings(SavepointRestoreSettings.fromConfiguration(restore));
    submit =
        () -> {
          start.path().ifPresent(any -> Progress.say("Resuming from " + path.orElseThrow()));
          start.beginRebuilds();
          return env.executeAsync(graph);
        };
    return start.rebuildsEarlierRun();
  }

  /** The next run looks only in the state folder, so a SET of another folder is overruled. */
  private static void keepStateIn(StateDirectory state, Configuration config) {
    config
        .getOptional(CheckpointingOptions.CHECKPOINTS_DIRECTORY)
        .ifPresent(
            other -> Progress.say("bin/run keeps checkpoints in --state.dir, not in " + other));
    config
        .set(CheckpointingOptions.CHECKPOINT_STORAGE, "filesystem")
        .set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, StateDirectory.uri(state.thisRun()))
        .set(
            CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
            ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    ProgressReporter.enable(config);
    ConvertingRocksDb.substitute(config);
  }

  /** Planning creates nothing, so that a script with a mistake leaves nothing behind. */
  void createBookkeeping() {
    for (StreamInsert insert : inserts) {
      try {
        insert.usage().exactlyOnceSinks().forEach(SinkCommits::createTables);
      } catch (Refusal refusal) {
        throw insert.refusal(
            "%s%nTo write without these tables, give the target '%s' = 'at-least-once'."
                .formatted(refusal.getMessage(), JdbcInsertSink.DELIVERY_GUARANTEE.key()));
      }
    }
  }

  /** Lets the sinks start as new. A rebuild does that itself, when it begins. */
  void forgetCommits() {
    inserts.stream()
        .map(StreamInsert::usage)
        .filter(usage -> !(options.get(SqlOptions.REBUILD) && usage.canRebuild()))
        .forEach(usage -> usage.exactlyOnceSinks().forEach(SinkCommits::forget));
  }

  void start(Journal journal, boolean fresh) {
    try {
      JobClient started = Objects.requireNonNull(submit).call();
      String next = fresh ? "Without --fresh, the same command" : "The same command";
      stopOnSignal =
          journal.stateDirectory().map(s -> new StopOnSignal(started, s, next)).orElse(null);
      // After flink run --detached, the job stays on the cluster and the script ends.
      client = settings.get(DeploymentOptions.ATTACHED) ? started : null;
    } catch (Refusal refusal) {
      throw refusal;
    } catch (Exception e) {
      throw failure(e);
    }
    for (StreamInsert insert : inserts) {
      Progress.say(insert.step().statement().place() + ": INSERT runs until it is stopped.");
    }
  }

  /** Returns when the job has ended well. After Ctrl-C it never returns, and the state stays. */
  void await() throws InterruptedException {
    if (client != null) {
      try {
        ProgressReporter.showUntil(client.getJobExecutionResult());
      } catch (ExecutionException e) {
        throw failure(e);
      } finally {
        close();
      }
    }
  }

  private Fatal failure(Exception e) {
    StopOnSignal.awaitHaltIfSignalled();
    Statement first = inserts.get(0).step().statement();
    String text = explain.apply(first, e);
    // Only the planner's operators say which of the INSERTs has failed.
    return new Fatal(
        inserts.size() == 1 || text.contains(Failures.IN_STATEMENT)
            ? text
            : text.replace(first.place(), first.file()));
  }

  @Override
  public void close() {
    if (stopOnSignal != null) {
      stopOnSignal.close();
    }
    JobClient running = client;
    client = null;
    if (running != null && !running.getJobExecutionResult().isDone()) {
      IOUtils.closeQuietly(() -> running.cancel().get());
    }
  }
}
