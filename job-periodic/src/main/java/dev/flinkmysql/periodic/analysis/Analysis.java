package dev.flinkmysql.periodic.analysis;

import static dev.flinkmysql.periodic.PeriodicOptions.FOREIGN_ROWS;
import static dev.flinkmysql.periodic.PeriodicOptions.SOURCE_TABLE;
import static dev.flinkmysql.periodic.PeriodicOptions.TARGET_TABLE;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.PeriodicOptions;
import dev.flinkmysql.periodic.keys.TableKey;
import dev.flinkmysql.periodic.ledger.ForeignRows;
import dev.flinkmysql.periodic.ledger.Ledger;
import dev.flinkmysql.periodic.ledger.Ownership;
import dev.flinkmysql.periodic.ledger.Servers;
import dev.flinkmysql.periodic.rounds.RoundSource;
import dev.flinkmysql.periodic.rounds.RoundWork.Scan;
import java.io.Serializable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.jspecify.annotations.Nullable;

/** The two ends of an analysis: a table read whole in every round, and a table of its results. */
public final class Analysis {

  /** Makes a record of the current row. */
  @FunctionalInterface
  public interface RowReader<T> extends Serializable {
    T read(ResultSet row) throws SQLException;
  }

  /** Gives the values of a result's row, as JDBC's {@code setObject} takes them. */
  @FunctionalInterface
  public interface RowWriter<T> extends Serializable {
    List<? extends @Nullable Object> values(T result);
  }

  private final StreamExecutionEnvironment env;
  private final Options options;
  private final MySql source;
  private final MySql target;
  private final TableName sourceName;
  private final TableName targetName;
  private final Ledger ledger;

  /** The two names hold unless source.table or target.table is given. */
  public Analysis(
      StreamExecutionEnvironment env, Options options, String sourceTable, String targetTable) {
    this.env = env;
    this.options = options;
    source = PeriodicOptions.source(options);
    target = PeriodicOptions.target(options);
    sourceName = TableName.parse(options.find(SOURCE_TABLE).orElse(sourceTable), source.database());
    targetName = TableName.parse(options.find(TARGET_TABLE).orElse(targetTable), target.database());
    ledger = new Ledger(List.of(targetName));
    if (options.get(FOREIGN_ROWS) == ForeignRows.KEEP) {
      throw new Refusal("An analysis replaces all rows of its target, so it cannot keep any.");
    }
  }

  /** All records of a round have one timestamp, so this window holds exactly a round. */
  public static TumblingEventTimeWindows eachRound() {
    return TumblingEventTimeWindows.of(Duration.ofMillis(1));
  }

  /** Every row of the source, once in each round. */
  public <T> DataStream<T> read(Class<T> type, RowReader<T> reader, String... columns) {
    Table table =
        source.check(
            connection -> {
              Table found = Table.require(connection, sourceName);
              Privilege.require(connection, found, Privilege.SELECT);
              Servers.refuseWritingToSources(
                  connection, List.of(sourceName), target, ledger.targets());
              return found;
            });
    Scan scan = new Scan(sourceName, TableKey.require(table), false);
    FullRead<T> work = new FullRead<>(scan, require(table, columns), reader);
    return new RoundSource<>(source, target, ledger, PeriodicOptions.schedule(options), work, type)
        .addTo(env);
  }

  /**
   * Makes the target hold each round's results and nothing else.
   *
   * @param definition the columns and keys with which a missing target is created
   * @param columns those that the writer gives values for, in its order
   */
  public <T> void replaceTarget(
      DataStream<T> results, String definition, RowWriter<T> writer, String... columns) {
    String sourceId = "an analysis of " + source.check(c -> Servers.identify(c, sourceName));
    Table table =
        target.check(
            connection -> {
              Ownership ownership =
                  Ownership.open(
                      connection, ledger, options.get(FOREIGN_ROWS), env.getConfiguration());
              Optional<Table> existing = Table.find(connection, targetName);
              if (existing.isPresent()) {
                require(existing.get(), columns);
                ownership.check(existing.get(), sourceId);
              }
              String create = "(" + definition + ") ENGINE = InnoDB CHARSET utf8mb4";
              return ownership.claim(targetName, create, sourceId);
            });
    Progress.say("Analysing %s into %s".formatted(sourceName, targetName));
    results
        .sinkTo(new ReplaceSink<>(target, ledger, require(table, columns), writer))
        .name("replace " + targetName)
        .uid("replace-sink")
        .setParallelism(1);
  }

  private static List<Column> require(Table table, String... names) {
    return List.of(names).stream()
        .map(
            name ->
                table
                    .column(name)
                    .orElseThrow(
                        () ->
                            new Refusal(
                                "%s has no column %s. Add it, or name another table."
                                    .formatted(table.name(), Sql.quote(name)))))
        .toList();
  }
}
