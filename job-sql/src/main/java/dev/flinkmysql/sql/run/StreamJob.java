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
import java.util.Collections;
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
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * A script's streaming INSERTs, as one Flink job. So one checkpoint or savepoint holds them all.
 */
final class StreamJob implements AutoCloseable {
  /**
   * @param key where its rows come from and go to, which is how its saved state is found
   * @param usage has the final names of the sinks, which the step's own usage lacks
   * @param widened whether its integers are wider than Flink's own
   */
  private record Insert(
      Step step,
      String key,
      String origin,
      Usage usage,
      List<Transformation<?>> sinks,
      boolean widened,
      Mending mending) {
    Statement statement() {
      return step.statement();
    }

    /** The warning has a %s for the names of the targets. */
    void say(String warning) {
      Progress.say(
          statement().place() + ": " + warning.formatted(String.join(" and ", targets(step))));
    }
  }

  private final BiFunction<Statement, Throwable, String> explain;
  private final Options options;
  private final List<Insert> inserts = new ArrayList<>();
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

  void add(Step step, Environments environments, boolean widened) {
    // Two INSERTs from one topic into one table need different names in MySQL's bookkeeping.
    long sameRoute = inserts.stream().filter(other -> shareRoute(other.step(), step)).count();
    String origin =
        String.join(", ", step.usage().origins()) + (sameRoute == 0 ? "" : " #" + (sameRoute + 1));
    StatementPlanner planner =
        environments.planner(step.statement(), environments.get(step.setup()), origin);
    planner.execute();
    String key = Digest.of(origin, targets(step));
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
                        Failures.WRITER + String.join(", ", targets(step)), 255)));
    Mending mending = step.mending(environments.requested(step.setup().settings()), failures);
    inserts.add(new Insert(step, key, origin, planner.usage(), collected, widened, mending));
  }

  /** Whether two INSERTs read the same sources, and write at least one common target. */
  private static boolean shareRoute(Step one, Step other) {
    return !one.equals(other)
        && one.usage().origins().equals(other.usage().origins())
        && !Collections.disjoint(targets(one), targets(other));
  }

  /** These names have no server and no database, so a savepoint also fits a copy of the tables. */
  private static Set<String> targets(Step step) {
    Set<String> targets = new TreeSet<>(step.usage().destinations());
    step.usage().written().forEach(table -> targets.add(target(table)));
    return targets;
  }

  /**
   * Adds the 'sink.name', if the script gives one. A default name starts with the arrow, because a
   * step is planned with an empty origin.
   */
  private static String target(Usage.Written table) {
    String name = table.commits() == null ? null : table.commits().name();
    return table.table().name() + (name == null || name.startsWith(" -> ") ? "" : " as " + name);
  }

  /** One text for each pair of a source and a target. */
  Set<String> routes() {
    Set<String> routes = new TreeSet<>();
    for (Insert insert : inserts) {
      Usage usage = insert.step().usage();
      for (String origin : usage.origins()) {
        usage.destinations().forEach(other -> routes.add(Digest.of(origin, other)));
        for (Usage.Written table : usage.written()) {
          routes.add(Digest.of(origin, table.mysql(), table.table().database(), target(table)));
        }
      }
    }
    return routes;
  }

  /** Builds the job, and refuses it if it could not go on exactly where the last run stopped. */
  void prepare(Journal journal, Optional<String> savepoint, boolean fresh) {
    if (isEmpty()) {
      return;
    }
    Configuration config = new Configuration(settings).set(PipelineOptions.JARS, List.copyOf(jars));
    if (config.getOptional(PipelineOptions.NAME).isEmpty()) {
      config.set(PipelineOptions.NAME, inserts.get(0).statement().place());
    }
    journal.stateDirectory().ifPresent(state -> keepStateIn(state, config));
    // After a failover, main runs before the new JobManager has found its checkpoint. So it is not
    // known here whether the job has state, and the sinks check that when they start.
    boolean highlyAvailable = TargetLocks.mainRunsAgain(config);
    if (fresh && highlyAvailable) {
      throw new Refusal(
          "With high availability, an application would repeat --fresh at every failover. Give each target a new 'sink.name' instead.");
    }
    Optional<String> path = fresh ? Optional.empty() : journal.stateToRestore(savepoint);
    Optional<SavedState> saved =
        path.flatMap(
            p ->
                SavedState.read(
                    p, journal.stateDirectory().isPresent(), options.get(SqlOptions.ACCEPT_EDIT)));
    boolean mayDropState = config.get(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE);
    path.ifPresent(p -> config.set(StateRecoveryOptions.SAVEPOINT_PATH, p));
    if (saved.isPresent()) {
      // SavedState checks this itself. Flink would also refuse the empty state of an idle lookup.
      config.set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
    }

    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(config);
    StreamGraph graph =
        env.generateStreamGraph(inserts.stream().flatMap(i -> i.sinks().stream()).toList());
    for (Insert insert : inserts) {
      // Only their order tells two INSERTs with one route apart. An edit could hide that they have
      // changed places, so their ids depend on their whole text.
      boolean sharesRoute =
          inserts.stream().anyMatch(other -> shareRoute(other.step(), insert.step()));
      String key = insert.key() + (sharesRoute ? " " + insert.step().fingerprint() : "");
      OperatorIds ids = new OperatorIds(graph, key);
      List<StreamNode> operators = ids.assign(insert.sinks());
      boolean resumes =
          saved.isPresent()
              && saved.get().claim(insert.statement(), operators, insert.sinks(), insert.widened());
      boolean knownToStartAnew = path.isEmpty() ? !highlyAvailable : saved.isPresent() && !resumes;
      if (knownToStartAnew && !fresh) {
        requireNoCommits(insert);
        requireWholeTotals(insert, operators);
      }
      if (insert.mending().expiresState(graph, insert.sinks())) {
        insert.say(
            "The state TTL can make %s wrong. When a key's state has expired, its total starts again from zero, its joins miss rows, and its delete can be lost.");
      }
      Mending.Changes changes = mend(insert, graph);
      changes.memories().forEach(ids::name);
      if (resumes && !saved.get().claimChanges(changes)) {
        insert.say(
            "The saved state comes from lookups or joins that could miss an update or a delete. So %s may be wrong, now or after a later delete. To be sure, empty the target and pass --fresh.");
      }
      if (resumes && insert.mending().forgets()) {
        saved.get().dropMemories(key);
      }
    }
    saved.ifPresent(state -> state.requireAllClaimed(mayDropState));
    submit =
        () -> {
          path.ifPresent(p -> Progress.say("Resuming from " + p));
          return env.executeAsync(graph);
        };
  }

  private static Mending.Changes mend(Insert insert, StreamGraph graph) {
    try {
      return insert.mending().apply(graph, insert.sinks());
    } catch (Refusal refusal) {
      throw insert.statement().refusal(String.valueOf(refusal.getMessage()));
    }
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

  private static void requireNoCommits(Insert insert) {
    for (SinkCommits sink : insert.usage().exactlyOnceSinks()) {
      if (sink.exist()) {
        throw insert
            .statement()
            .refusal(
                """
                %s holds rows of this stream, from %s, but this run has no state to go on from.
                Run it with the --state.dir of its last run, or on a cluster with flink run -s SAVEPOINT.
                If MySQL's address has changed, name the newest state there with -Dexecution.state-recovery.path.
                Or pass --fresh, which reads the source anew and keeps the rows that are there.
                If another script wrote those rows, give this target the option 'sink.name'."""
                    .formatted(sink.target().table().name(), insert.origin()));
      }
    }
  }

  /** A consumer group keeps its offsets when the state is lost, so a total would miss old rows. */
  private static void requireWholeTotals(Insert insert, List<StreamNode> operators) {
    if (insert.usage().startsAtGroupOffsets()
        && operators.stream().anyMatch(OperatorIds::isKeyed)) {
      throw insert
          .statement()
          .refusal(
              """
          This INSERT would go on from the offsets of its consumer group, with no state, so its totals, windows or joins would count from zero.
          Run it with the --state.dir of its last run, or on a cluster with flink run -s SAVEPOINT.
          Or pass --fresh, which reads the topic from its beginning, or set another 'scan.startup.mode'.""");
    }
  }

  /** Planning creates nothing, so that a script with a mistake leaves nothing behind. */
  void createBookkeeping() {
    for (Insert insert : inserts) {
      try {
        insert.usage().exactlyOnceSinks().forEach(SinkCommits::createTables);
      } catch (Refusal refusal) {
        throw insert
            .statement()
            .refusal(
                "%s%nTo write without these tables, give the target '%s' = 'at-least-once'."
                    .formatted(refusal.getMessage(), JdbcInsertSink.DELIVERY_GUARANTEE.key()));
      }
    }
  }

  /** Lets the sinks start as new, and says what that does to their tables. */
  void forgetCommits() {
    for (Insert insert : inserts) {
      insert.usage().exactlyOnceSinks().forEach(SinkCommits::forget);
      for (Usage.Written table : insert.usage().written()) {
        Progress.say(
            "Starting over: %s keeps its rows. What is read again replaces rows by key, or is added again without one, and totals count from zero."
                .formatted(table.table()));
      }
    }
  }

  void start(Journal journal, boolean fresh) {
    try {
      JobClient started = Objects.requireNonNull(submit).call();
      String next = fresh ? "Without --fresh, the same command" : "The same command";
      stopOnSignal =
          journal.stateDirectory().map(s -> new StopOnSignal(started, s, next)).orElse(null);
      // After flink run --detached, the job stays on the cluster and the script ends.
      client = settings.get(DeploymentOptions.ATTACHED) ? started : null;
    } catch (Exception e) {
      throw failure(e);
    }
    for (Insert insert : inserts) {
      Progress.say(insert.statement().place() + ": INSERT runs until it is stopped.");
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
    Statement first = inserts.get(0).statement();
    String text = explain.apply(first, e);
    if (text.contains("another sink.name")) {
      text += "\nFor a script, --fresh does what another sink.name would.";
    }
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
