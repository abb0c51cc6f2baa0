package dev.flinkmysql.periodic.analysis;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.ColumnReader;
import dev.flinkmysql.periodic.access.Servers;
import dev.flinkmysql.periodic.bookkeeping.ForeignRows;
import dev.flinkmysql.periodic.bookkeeping.Ownership;
import dev.flinkmysql.periodic.bookkeeping.RoundLog;
import dev.flinkmysql.periodic.bookkeeping.TargetLocks;
import dev.flinkmysql.periodic.bookkeeping.TargetState;
import dev.flinkmysql.periodic.options.PeriodicOptions;
import dev.flinkmysql.periodic.rounds.RoundSource;
import dev.flinkmysql.periodic.rounds.Schedule;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.jspecify.annotations.Nullable;

/** The two ends of an analysis: a table read whole in every round, and a table of its results. */
public final class Analysis {
  static final String ONLY_EACH_ROUND =
      "An analysis can only use the window Analysis.eachRound(), with its own trigger: its clock"
          + " counts rounds, and any other window would leave the target empty. To group by time,"
          + " put the day or hour into the key.";

  /** A window operator, as Flink describes it in a plan: Window(ASSIGNER, TRIGGER, ...). */
  private static final Pattern OTHER_WINDOW =
      Pattern.compile(
          "\"contents\" ?: ?\"(?:Trigger)?Window\\((?!TumblingEventTimeWindows\\(1\\), (?:\\w+Descriptor\\{[^\"]*)?EventTimeTrigger)");

  /**
   * Makes a record of the current row. A TIMESTAMP reads as the date and time that it is in UTC.
   */
  @FunctionalInterface
  public interface RowReader<T> extends Serializable {
    T read(ResultSet row) throws SQLException;
  }

  /** Gives the values of a result's row. One that its column would round or cut stops the job. */
  @FunctionalInterface
  public interface RowWriter<T> extends Serializable {
    List<? extends @Nullable Object> values(T result);
  }

  private final StreamExecutionEnvironment env;
  private final Schedule schedule;
  private final ForeignRows choice;
  private final Servers servers;
  private final TableName sourceName;
  private final TableName targetName;
  private final String sourceId;
  private @Nullable RoundLog log;

  /** The two names hold unless source.table or target.table is given. */
  public Analysis(
      StreamExecutionEnvironment env, Options options, String sourceTable, String targetTable) {
    this.env = env;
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
    servers = PeriodicOptions.servers(options);
    sourceName =
        TableName.parse(
            options.find(PeriodicOptions.SOURCE_TABLE).orElse(sourceTable),
            servers.source().mysql().database());
    targetName =
        TableName.parse(
            options.find(PeriodicOptions.TARGET_TABLE).orElse(targetTable),
            servers.target().mysql().database());
    sourceId = "an analysis of " + servers.identify(sourceName);
    servers.refuseWritingToSources(List.of(sourceName), targetName);
  }

  /** All records of a round have one timestamp, so this window holds exactly a round. */
  public static TumblingEventTimeWindows eachRound() {
    return TumblingEventTimeWindows.of(Duration.ofMillis(1));
  }

  /** Every row of the source, once in each round. */
  public <T> DataStream<T> read(Class<T> type, RowReader<T> reader, String... columns) {
    FullRead<T> work = new FullRead<>(sourceName, sourceId, List.of(columns), reader);
    servers.source().utc().check(work::check);
    return new RoundSource<>(servers, log(), schedule, work, type).addTo(env);
  }

  /**
   * Makes the target hold each round's results and nothing else.
   *
   * @param definition the columns and keys with which a missing target is created
   * @param columns those that the writer gives values for, in its order
   */
  public <T> void replaceTarget(
      DataStream<T> results, String definition, RowWriter<T> writer, String... columns) {
    RoundLog log = log();
    results
        .sinkTo(new ReplaceSink<>(servers.target().mysql(), log, List.of(columns), writer))
        .name("replace " + targetName)
        .uid("replace-sink")
        .setParallelism(1);
    if (OTHER_WINDOW.matcher(env.getExecutionPlan()).find()) {
      throw new Refusal(ONLY_EACH_ROUND);
    }
    try (TargetLocks locks = new TargetLocks(servers.target().utc(), env.getConfiguration())) {
      locks.take(targetName);
      locks.session().run(connection -> claim(connection, log, definition, columns));
    }
    Progress.say("Analysing %s into %s".formatted(sourceName, targetName));
  }

  private RoundLog log() {
    if (log == null) {
      log =
          servers
              .target()
              .utc()
              .check(
                  connection -> {
                    RoundLog.check(connection, targetName);
                    return RoundLog.open(connection, targetName);
                  });
    }
    return log;
  }

  private void claim(Connection connection, RoundLog log, String definition, String... names)
      throws SQLException {
    Ownership ownership = Ownership.read(connection, servers, targetName, sourceId, choice);
    TargetState found = TargetState.find(connection, servers.target(), targetName).orElse(null);
    Refusal.Causes causes = Refusal.collect();
    causes.check(() -> Privilege.requireTemporaryTables(connection, targetName.database()));
    if (found == null) {
      causes.check(() -> Ownership.requirePrivileges(connection, targetName, null));
      causes.throwIfAny();
    } else {
      causes.check(() -> ownership.check(connection, found, () -> false));
    }
    TargetState state =
        found != null
            ? found
            : ownership.create(
                connection,
                servers.target(),
                "(" + definition + ") ENGINE = InnoDB CHARSET utf8mb4");
    for (String name : names) {
      causes.check(() -> ColumnReader.of(state.table(), name));
    }
    causes.throwIfAny();
    ownership.claim(connection, log, state, "", false);
  }
}
