package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.periodic.options.PeriodicOptions;
import dev.flinkmysql.periodic.rounds.Chunk;
import dev.flinkmysql.periodic.rounds.ColumnLog;
import dev.flinkmysql.periodic.rounds.ForeignRows;
import dev.flinkmysql.periodic.rounds.RoundLog;
import dev.flinkmysql.periodic.rounds.RoundWork;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.PlainText;
import dev.flinkmysql.periodic.tables.Selection;
import dev.flinkmysql.periodic.tables.Servers;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;
import org.jspecify.annotations.Nullable;

/**
 * The work of a round of the mirror: check the tables, then reconcile each chunk.
 *
 * @param onlyTarget the target of a single source, if it has another name
 */
@Internal
public record Mirror(
    Servers servers,
    Selection selection,
    @Nullable TableName onlyTarget,
    ForeignRows choice,
    PlainText plainText)
    implements RoundWork<Repair> {

  public static Mirror of(Options options) {
    // A mirror's rows arrive in any order, so MySQL must neither check its foreign keys nor run
    // their cascades.
    Servers servers = PeriodicOptions.servers(options, /* foreignKeys= */ false);
    return new Mirror(
        servers,
        PeriodicOptions.selection(options),
        options
            .find(PeriodicOptions.TARGET_TABLE)
            .map(name -> TableName.parse(name, servers.target().mysql().database()))
            .orElse(null),
        options.get(PeriodicOptions.FOREIGN_ROWS),
        options.get(PeriodicOptions.PLAIN_TEXT));
  }

  /** Refuses with all problems of all tables. If there is none, creates and claims the targets. */
  public RoundLog prepare(ReadableConfig flink) {
    try (Endpoints endpoints = Endpoints.beforeStart(servers);
        TargetLocks locks = TargetLocks.inMain(servers.target().utc(), flink)) {
      return new MirrorCheck(this, endpoints, locks).beforeStart();
    }
  }

  @Override
  public TableCheck tableCheck(
      Endpoints endpoints, @Nullable TargetLocks locks, @Nullable RoundLog log) {
    MirrorCheck check = new MirrorCheck(this, endpoints, Objects.requireNonNull(locks));
    return recheckAll -> check.beforeRound(Objects.requireNonNull(log), recheckAll);
  }

  @Override
  public Reads read(Chunk chunk, Endpoints endpoints, Consumer<List<Repair>> out) {
    return new Reconciler(chunk, endpoints, deletes(), page -> out.accept(List.of(page))).run();
  }

  public boolean deletes() {
    return choice != ForeignRows.KEEP;
  }

  public TableName targetOf(TableName source) {
    return onlyTarget != null ? onlyTarget : new TableName(targetDatabase(), source.name());
  }

  String targetDatabase() {
    return onlyTarget != null ? onlyTarget.database() : servers.target().mysql().database();
  }

  Selection.Matches match(Connection source) throws SQLException {
    return selection.match(source, servers.source(), List.of(RoundLog.TABLE, ColumnLog.TABLE));
  }

  /**
   * Finds the source's tables, and adds any mistakes in the options that name them to the causes.
   */
  public Selection.Matches select(Endpoint source, Refusal.Causes causes) {
    return source.call(
        connection -> {
          Selection.Matches matches = match(connection);
          selection.refuseMistakes(connection, matches, causes);
          for (TableName name : matches.missing()) {
            causes.check(() -> Table.require(connection, name));
          }
          return matches;
        });
  }

  /** Refuses a target that several sources would share, or that is itself a source. */
  public void requireOwnTarget(TableName source, List<TableName> sources) {
    TableName target = targetOf(source);
    if (sources.stream()
        .anyMatch(
            other -> !other.equals(source) && servers.target().isSame(targetOf(other), target))) {
      throw new Refusal(
          "Several source tables would share the target %s. Leave out target.table, and name another database in target.url: each table keeps its name there."
              .formatted(target));
    }
    servers.refuseWritingToSources(sources, target);
  }
}
