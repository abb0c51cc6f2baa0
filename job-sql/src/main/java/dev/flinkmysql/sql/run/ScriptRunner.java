package dev.flinkmysql.sql.run;

import static org.apache.flink.configuration.PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.Rounds;
import dev.flinkmysql.common.launch.RunProcess;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.sql.dialect.InvisibleColumns;
import dev.flinkmysql.sql.kafka.KafkaTables;
import dev.flinkmysql.sql.script.Passwords;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.tables.Connectors;
import dev.flinkmysql.sql.usage.Usage;
import java.io.IOException;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.runtime.client.DuplicateJobSubmissionException;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Goes through a script twice: a rehearsal that starts no job, and then the run. */
@Internal
public final class ScriptRunner implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ScriptRunner.class);

  private final Options options;
  private final Configuration forStreams;
  private final Consumer<TableEnvironment> functions;
  private final PrintStream out;
  private final @Nullable MySql mysql;
  private final Configuration flink;
  private final boolean embedded = EmbeddedFlink.isActive();
  private final Passwords passwords = new Passwords();
  private final EmbeddedFlink embeddedFlink = new EmbeddedFlink();
  private final SingleJobs singleJobs = new SingleJobs();
  private final StreamJob stream;
  private final InvisibleColumns invisibleColumns = new InvisibleColumns();
  private List<Step> steps = List.of();

  /**
   * {@code forStreams} holds the settings of checkpoints and restarts, unless the user has some.
   */
  public ScriptRunner(
      Options options,
      Configuration forStreams,
      Consumer<TableEnvironment> functions,
      PrintStream out) {
    this.options = options;
    this.forStreams = forStreams;
    this.functions = functions;
    this.out = out;
    stream = new StreamJob(this::explain, options);
    mysql = options.find(MySqlOptions.URL).map(url -> MySql.from(options)).orElse(null);
    if (mysql != null) {
      mysql.check(connection -> true);
    }
    flink = SqlOptions.isScheduled(options) ? RoundLoop.defaults() : new Configuration();
    flink.addAll(EmbeddedFlink.configuration(options));
  }

  /** Refuses the script's first mistake. */
  public void rehearse(List<Statement> script) {
    steps = script.stream().map(rehearsal(script)::rehearse).toList();
    requireAnIdForEachJob();
    if (options.get(SqlOptions.REBUILD) && stream.isEmpty()) {
      throw new Refusal(
          "This script has no streaming INSERT to rebuild. To replace a table with a bounded result, write INSERT OVERWRITE.");
    }
  }

  /** The MySQL tables that the script's INSERTs name. No INSERT or query is planned or run. */
  public List<Usage.Written> targets(List<Statement> script) {
    Rehearsal rehearsal = rehearsal(script);
    return script.stream().flatMap(statement -> rehearsal.targets(statement).stream()).toList();
  }

  private Rehearsal rehearsal(List<Statement> script) {
    script.forEach(invisibleColumns::noteNames);
    RunProcess.showFailures(this::mask);
    return new Rehearsal(
        environments(), stream, passwords, invisibleColumns, this::explain, options, out);
  }

  /** Flink answers a second job of the same id with the first one's result, and runs nothing. */
  private void requireAnIdForEachJob() {
    long jobs = steps.stream().filter(s -> s.isBoundedInsert() || s.kind() == Kind.QUERY).count();
    boolean rounds = SqlOptions.isScheduled(options) && Rounds.count(options) > 1;
    if (jobs + (stream.isEmpty() ? 0 : 1) < 2 && !rounds) {
      return;
    }
    for (Step step : steps) {
      ReadableConfig config = environments().requested(step.setup().settings());
      if (config.getOptional(PIPELINE_FIXED_JOB_ID).isPresent()) {
        throw new Refusal(
            """
            %s: The job's id is fixed, so only one Flink job can run, and this script needs more.
            High availability in application mode fixes the id, and so does the setting %s.
            Each query, each bounded INSERT and each round is a job. All streaming INSERTs together are one job.
            Put INSERTs that do not depend on each other into one EXECUTE STATEMENT SET, or give each job an application of its own.
            Or run the script with flink run on a session cluster, or with bin/run, and without that setting."""
                .formatted(step.statement().file(), PIPELINE_FIXED_JOB_ID.key()));
      }
    }
  }

  /**
   * Runs the statements in order. The streaming INSERTs start together after the script's last
   * INSERT, so that a checkpoint of theirs proves that every bounded INSERT has finished. Only a
   * script with a stream skips what an earlier run has finished.
   */
  public void runOrResume() throws IOException, InterruptedException {
    int streamStart = streamStart();
    Optional<String> savepoint = requestedSavepoint();
    try (Journal journal = Journal.open(options, steps, stream, needsDurableJournal());
        ScriptLocks locks = lockTargets(journal)) {
      boolean fresh = options.get(SqlOptions.FRESH);
      if (!fresh) {
        journal.requireNoCommittedAppends();
      }
      boolean hasRunBefore = stream.prepare(journal, savepoint, steps);
      stream.createBookkeeping();
      if (fresh) {
        stream.forgetCommits();
        journal.startOver(options.get(SqlOptions.REBUILD));
      }
      if (hasRunBefore) {
        journal.recallAppends();
      }
      journal.begin(savepoint);

      Execution execution = execution();
      BoundedInserts inserts = new BoundedInserts(execution, journal, embedded);
      try {
        for (Step step : steps.subList(0, streamStart)) {
          if (step.isBoundedInsert()) {
            locks.confirm();
            inserts.runUnlessFinished(step);
          } else if (!step.isStreamingInsert()) {
            execution.run(step, "");
          }
        }
        locks.close();
        if (!stream.isEmpty()) {
          embeddedFlink.close();
          stream.start(journal, fresh);
        }
        for (Step step : steps.subList(streamStart, steps.size())) {
          execution.run(step, "");
        }
        stream.await();
      } catch (StepFailed e) {
        String committed = journal.committedAppends();
        if (stream.isEmpty() && committed.isEmpty()) {
          journal.delete();
        }
        String warning =
            "\nThe INSERT at %s may have committed rows. Another run would add them twice.";
        throw new Fatal(e.getMessage() + (committed.isEmpty() ? "" : warning.formatted(committed)));
      }
      journal.delete();
    }
  }

  private ScriptLocks lockTargets(Journal journal) {
    boolean fresh = options.get(SqlOptions.FRESH);
    List<Step> toRun =
        steps.stream()
            .filter(Step::isBoundedInsert)
            .filter(insert -> fresh || !journal.skips(insert))
            .toList();
    return ScriptLocks.take(toRun, /* scheduled= */ false, environments().requested(Map.of()));
  }

  /**
   * A stream under bin/run needs a journal on disk, to resume. Any other script needs one only if
   * it appends. In application mode a script gets none, because main runs again after a failover,
   * and must not be refused then.
   */
  private boolean needsDurableJournal() {
    if (!stream.isEmpty()) {
      return embedded;
    }
    String target = environments().requested(Map.of()).get(DeploymentOptions.TARGET);
    return !"embedded".equals(target) && steps.stream().anyMatch(Step::appends);
  }

  /** The number of steps up to the last INSERT. */
  private int streamStart() {
    int start = steps.size();
    while (start > 0 && steps.get(start - 1).kind() != Kind.INSERT) {
      start--;
    }
    for (Step step : steps.subList(0, start)) {
      if (step.kind() == Kind.QUERY && step.setup().endless()) {
        throw step.statement()
            .refusal("This query never ends, so it must come after the script's last INSERT.");
      }
    }
    return start;
  }

  /** The savepoint that is named by flink run -s, by -D, or by a SET before the last INSERT. */
  private Optional<String> requestedSavepoint() {
    Environments environments = environments();
    List<String> paths =
        steps.stream()
            .filter(step -> step.kind() == Kind.INSERT)
            .map(step -> environments.requested(step.setup().settings()))
            .flatMap(config -> config.getOptional(StateRecoveryOptions.SAVEPOINT_PATH).stream())
            .distinct()
            .toList();
    if (paths.size() > 1) {
      throw new Refusal(
          "A script's streams are one job, with one savepoint. To restore several, give each stream a script of its own.");
    }
    if (!paths.isEmpty() && stream.isEmpty()) {
      throw new Refusal("This script has no streaming INSERT to restore. Leave the savepoint out.");
    }
    if (!paths.isEmpty() && options.get(SqlOptions.FRESH)) {
      throw new Refusal("--fresh starts without state. Leave out either that or the savepoint.");
    }
    return paths.stream().findFirst();
  }

  /** Runs the whole script again and again. */
  public void runInRounds() throws IOException, InterruptedException {
    new RoundLoop(options, steps, embedded)
        .run(this::execution, environments().requested(Map.of()));
  }

  private Execution execution() {
    return new Execution(environments(), singleJobs, this::explain, out);
  }

  /** Each call gives new connectors, which read the definitions of the tables again. */
  private Environments environments() {
    return new Environments(
        flink,
        new Connectors(
            mysql,
            passwords::reveal,
            new KafkaTables(options, options.get(SqlOptions.FRESH)),
            invisibleColumns),
        functions,
        (setup, env) -> {
          setup.onFailure().configure(env, forStreams);
          if (setup.onFailure() == OnFailure.RESUME) {
            return stream.collectorFor(env);
          }
          UnaryOperator<StreamExecutionEnvironment> submitter =
              embedded ? embeddedFlink::runningHere : UnaryOperator.identity();
          return setup.batch() ? submitter.apply(env) : singleJobs.mending(env, submitter);
        });
  }

  private String explain(Statement statement, Throwable failure) {
    LOG.info("{}", mask(ExceptionUtils.stringifyException(failure)));
    // After a failover, main submits a finished job again. With this cause, Flink counts it done.
    var duplicate = ExceptionUtils.findThrowable(failure, DuplicateJobSubmissionException.class);
    if (duplicate.isPresent()) {
      throw new Fatal("Flink already has a job with this id, and runs no other.", duplicate.get());
    }
    return mask(Errors.explain(statement, failure));
  }

  private String mask(String text) {
    return options.mask(passwords.mask(text));
  }

  /** A script that has failed leaves no job behind. */
  @Override
  public void close() {
    stream.close();
    embeddedFlink.close();
  }
}
