package dev.flinkmysql.periodic.analysis;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.common.values.ColumnReader;
import dev.flinkmysql.periodic.options.PeriodicOptions;
import dev.flinkmysql.periodic.rounds.ForeignRows;
import dev.flinkmysql.periodic.rounds.Ownership;
import dev.flinkmysql.periodic.rounds.RoundLog;
import dev.flinkmysql.periodic.rounds.RoundSource;
import dev.flinkmysql.periodic.rounds.Schedule;
import dev.flinkmysql.periodic.rounds.TargetState;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Servers;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.jspecify.annotations.Nullable;

/**
 * Reads a whole table in every round. The stream can end in any Flink sink, or in {@link
 * #replaceTarget}, which replaces the rows of a result table in one transaction.
 *
 * <p>After a failure, the source reads the interrupted round again from its start, under a new
 * timestamp. So a sink can get a row twice, or the results of a round twice. It never gets a result
 * that {@link #eachRound} has computed from only a part of the table.
 */
public final class Analysis {
  /**
   * Makes a record of the current row. A TIMESTAMP reads as the date and time that it is in UTC,
   * and {@code getTimestamp} gives its instant.
   */
  @FunctionalInterface
  public interface RowReader<T> extends Serializable {
    T read(ResultSet row) throws SQLException;
  }

  /**
   * Gives the values of a result's row. They are fitted to their columns as MySQL's own INSERT fits
   * them, so 1.005 becomes 1.01 in a DECIMAL(10,2). A value that MySQL would reject stops the job.
   * For a TIMESTAMP column, a java.sql.Timestamp is an instant, and a LocalDateTime is a time in
   * UTC, as {@link RowReader} gets it. For the present moment, return {@code Instant.now()}.
   */
  @FunctionalInterface
  public interface RowWriter<T> extends Serializable {
    List<? extends @Nullable Object> values(T result);
  }

  private final StreamExecutionEnvironment env;
  private final PlanCheck planCheck;
  private final Schedule schedule;
  private final ForeignRows choice;
  private final Servers servers;
  private final TableName sourceName;
  private final @Nullable String target;
  private final String sourceId;
  private @Nullable RoundSource<?> source;

  /** For a program that ends in a sink of its own. The option source.table overrides the name. */
  public Analysis(StreamExecutionEnvironment env, Options options, String sourceTable) {
    this(env, options, sourceTable, null);
  }

  /**
   * The options source.table and target.table override the two names. Only {@link #replaceTarget}
   * uses the target.
   */
  public Analysis(
      StreamExecutionEnvironment env,
      Options options,
      String sourceTable,
      @Nullable String targetTable) {
    this.env = env;
    planCheck = new PlanCheck(env);
    schedule = PeriodicOptions.schedule(options);
    choice = options.get(PeriodicOptions.FOREIGN_ROWS);
    if (choice == ForeignRows.KEEP) {
      throw new Refusal("An analysis replaces all rows of its target, so it cannot keep any.");
    }
    if (options.find(PeriodicOptions.SOURCE_EXCLUDE).isPresent()
        || !options.family(PeriodicOptions.SOURCE_WHERE).isEmpty()) {
      throw new Refusal(
          "source.exclude and source.where are the mirror's. Let the analysis filter its rows, or read a view.");
    }
    servers = PeriodicOptions.servers(options, /* foreignKeys= */ true);
    sourceName =
        TableName.parse(
            options.find(PeriodicOptions.SOURCE_TABLE).orElse(sourceTable),
            servers.source().mysql().database());
    target = options.find(PeriodicOptions.TARGET_TABLE).orElse(targetTable);
    sourceId = "an analysis of " + servers.identify(sourceName);
  }

  /**
   * A job that takes the options of an analysis, such as mysql.url, interval and rounds. It has
   * checkpoints and restarts, unless the user's Flink configuration sets them. Call its {@code run}
   * from {@code main}, and its {@code define} from a test.
   *
   * @param more options of your own, which the pipeline reads with {@link Options#get}
   */
  public static Job job(String name, Job.Pipeline pipeline, ConfigOption<?>... more) {
    return new Job(
        new Command(
            name,
            "Reads a MySQL table again and again, and analyses it.",
            Stream.concat(PeriodicOptions.OF_AN_ANALYSIS.stream(), Stream.of(more)).toList()),
        PeriodicOptions::identity,
        (env, options) -> {
          FlinkDefaults.apply(env, FlinkDefaults.recovery());
          pipeline.define(env, options);
        });
  }

  /** The window that holds exactly one round. It fires only if that round was read to its end. */
  public static TumblingEventTimeWindows eachRound() {
    return new EachRound();
  }

  /**
   * Emits every row of the source once in each round, as they all were at one moment. The records
   * of a round share one timestamp, which is about the time at which it began, and a watermark of
   * that timestamp ends the round.
   */
  public <T> DataStream<T> read(Class<T> type, RowReader<T> reader, String... columns) {
    FullRead<T> work = new FullRead<>(sourceName, sourceId, List.of(columns), reader);
    servers.source().utc().check(work::check);
    RoundSource<T> rounds = new RoundSource<>(servers, schedule, work, type);
    source = rounds;
    return rounds.checkedBy(planCheck).addTo(env);
  }

  /**
   * Makes the target hold each round's results and nothing else.
   *
   * @param definition the columns and keys with which a missing target is created
   * @param columns those that the writer gives values for, in its order
   */
  public <T> void replaceTarget(
      DataStream<T> results, String definition, RowWriter<T> writer, String... columns) {
    if (target == null) {
      throw new Refusal(
          "replaceTarget needs a target. Name it in the constructor of Analysis, or pass --target.table.");
    }
    TableName targetName = TableName.parse(target, servers.target().mysql().database());
    servers.refuseWritingToSources(List.of(sourceName), targetName);
    RoundLog log =
        servers
            .target()
            .utc()
            .check(
                connection -> {
                  RoundLog.check(connection, targetName);
                  return RoundLog.open(connection, targetName);
                });
    Objects.requireNonNull(source, "The results must come from read of this Analysis")
        .reportedIn(log);
    results
        .sinkTo(new ReplaceSink<>(servers.target().mysql(), log, List.of(columns), writer))
        .name("replace " + targetName)
        .uid("replace-sink")
        .setParallelism(1);
    // Flink runs this check later too, but a refused job must not have claimed its target.
    planCheck.run();
    try (TargetLocks locks = TargetLocks.inMain(servers.target().utc(), env.getConfiguration())) {
      locks.take(TargetLocks.Target.replaced(targetName));
      Endpoint.under(locks).run(connection -> claim(connection, log, definition, columns));
    }
    Progress.say("Analysing %s into %s".formatted(sourceName, targetName));
  }

  private void claim(Connection connection, RoundLog log, String definition, String... names)
      throws SQLException {
    TableName targetName = log.anchor();
    RoundLog.Entry entry = log.entries(connection, servers.target()).get(targetName);
    TargetState found = TargetState.find(connection, servers.target(), targetName).orElse(null);
    Ownership ownership = new Ownership(servers, targetName, sourceId, choice, entry, found);
    Refusal.Causes causes = Refusal.collect();
    causes.check(() -> Privilege.requireTemporaryTables(connection, targetName.database()));
    causes.check(() -> ownership.check(connection, /* onlyAltered= */ () -> false));
    if (found == null) {
      causes.throwIfAny();
    }
    TargetState state =
        ownership.createIfMissing(
            connection, "(" + definition + ") ENGINE = InnoDB CHARSET utf8mb4");
    for (String name : names) {
      causes.check(() -> ColumnReader.of(state.table(), name));
    }
    causes.throwIfAny();
    ownership.claim(connection, log, state, "", false);
  }
}
