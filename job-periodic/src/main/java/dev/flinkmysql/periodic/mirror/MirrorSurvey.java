package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.access.Endpoints;
import dev.flinkmysql.periodic.access.Servers;
import dev.flinkmysql.periodic.bookkeeping.ColumnLog;
import dev.flinkmysql.periodic.bookkeeping.RoundLog;
import dev.flinkmysql.periodic.bookkeeping.TargetLocks;
import dev.flinkmysql.periodic.bookkeeping.TargetState;
import dev.flinkmysql.periodic.rounds.RoundWork.RoundTables;
import dev.flinkmysql.periodic.rounds.RoundWork.Waiting;
import dev.flinkmysql.periodic.schema.Definitions;
import dev.flinkmysql.periodic.schema.PlainText;
import dev.flinkmysql.periodic.schema.Selection;
import dev.flinkmysql.periodic.schema.SourceTable;
import dev.flinkmysql.periodic.schema.TablePair;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Decides which tables are mirrored, and brings their targets into shape. The same checks run
 * before the start, where a problem is a refusal, and before every round, where it makes that one
 * table wait. A table whose definitions are as they were gets only the {@link ColumnReview}.
 */
final class MirrorSurvey {
  private final Mirror mirror;
  private final Endpoints endpoints;
  private final TargetLocks locks;
  private final Servers servers;
  private final Map<TableName, Ready> ready = new HashMap<>();

  private final Map<TableName, String> lastColumns = new HashMap<>();

  private record Ready(SourceTable source, boolean encrypted, TargetState state) {}

  MirrorSurvey(Mirror mirror, Endpoints endpoints, TargetLocks locks) {
    this.mirror = mirror;
    this.endpoints = endpoints;
    this.locks = locks;
    servers = mirror.servers();
  }

  RoundLog beforeStart() {
    Refusal.Causes causes = Refusal.collect();
    Selection.Matches matches = mirror.select(endpoints.source(), causes);
    List<TableName> names = matches.names();
    Map<TableName, TargetState> states = states(names);
    List<Table> encrypted = encrypted(matches);
    List<TargetCheck> checks = new ArrayList<>();
    for (Table table : matches.tables()) {
      causes.check(
          () -> {
            TargetCheck check =
                check(
                    table,
                    encrypted.contains(table),
                    names,
                    states.get(mirror.targetOf(table.name())));
            check.refuse(/* beforeStart= */ true);
            checks.add(check);
          });
    }
    if (!names.isEmpty()) {
      causes.check(
          () -> locks.session().run(c -> RoundLog.check(c, mirror.targetOf(names.get(0)))));
    }
    causes.throwIfAny();

    RoundLog log = locks.session().call(c -> RoundLog.open(c, mirror.targetOf(names.get(0))));
    ColumnReview review = review(log, matches, states);
    for (TargetCheck check : checks) {
      TableName name = check.source().name();
      TableName target = mirror.targetOf(name);
      if (states.containsKey(target) || review.undecided(name).isEmpty()) {
        causes.check(() -> check.claim(log));
      } else {
        // The target is created when its columns are decided. Its row is needed before that,
        // because the writers may report in it.
        locks.session().run(c -> log.addRow(c, target, servers.identify(name)));
      }
    }
    causes.throwIfAny();
    Progress.say(
        "Mirroring %s from %s to %s"
            .formatted(
                names.size() == 1 ? names.get(0).name() : names.size() + " tables",
                servers.source().mysql(),
                (names.size() == 1 ? log.anchor().name() + " in " : "")
                    + servers.target().mysql()));
    return log;
  }

  RoundTables beforeRound(RoundLog log, boolean afresh) {
    Selection selection = mirror.selection();
    Selection.Matches matches = endpoints.source().call(mirror::match);
    List<TableName> names = matches.names();
    Map<TableName, TargetState> states = states(names);
    List<Table> encrypted = encrypted(matches);
    ColumnReview review = review(log, matches, states);
    RoundTables found = new RoundTables(new ArrayList<>(), new ArrayList<>());
    for (TableName name : matches.missing()) {
      found
          .waiting()
          .add(
              waiting(
                  name,
                  "Its source "
                      + name
                      + " does not exist, or the account may not see it. No row is deleted."));
    }
    for (Table table : matches.tables()) {
      TargetState state = states.get(mirror.targetOf(table.name()));
      Ready last = ready.get(table.name());
      try {
        if (afresh
            || !review.undecided(table.name()).isEmpty()
            || last == null
            || !last.source().whole().equals(table)
            || last.encrypted() != encrypted.contains(table)
            || !last.state().equals(state)) {
          if (state == null && !selection.unmatchedTables(matches).isEmpty()) {
            throw new Refusal(
                "It may be a table that was renamed: " + selection.unmatchedTables(matches).get(0));
          }
          TargetCheck check = check(table, encrypted.contains(table), names, state);
          check.refuse(/* beforeStart= */ false);
          review.refuseUndecided(table.name());
          last = new Ready(check.source(), encrypted.contains(table), check.follow(log));
          ready.put(table.name(), last);
          lastColumns.put(table.name(), check.source().record());
        }
        found
            .ready()
            .add(new TablePair(last.source(), last.state().table(), review.assumedFor(table)));
      } catch (Refusal problem) {
        ready.remove(table.name());
        found.waiting().add(waiting(table.name(), String.valueOf(problem.getMessage())));
      }
      locks.keepAlive();
    }
    for (TableName gone : List.copyOf(ready.keySet())) {
      if (!names.contains(gone)) {
        ready.remove(gone);
        Progress.say(
            "%s no longer exists. %s stays as it is.".formatted(gone, mirror.targetOf(gone)));
      }
    }
    return found;
  }

  private TargetCheck check(
      Table table, boolean encrypted, List<TableName> sources, @Nullable TargetState state) {
    TableName target = mirror.targetOf(table.name());
    mirror.requireOwnTarget(table.name(), sources);
    locks.take(target);
    SourceTable source = endpoints.sourceInItsZone().check(c -> mirror.selection().apply(c, table));
    return new TargetCheck(
        mirror,
        endpoints,
        locks.session(),
        source,
        encrypted,
        state,
        lastColumns.getOrDefault(table.name(), ""));
  }

  /** Reviews the columns of all tables, and records the result. */
  private ColumnReview review(
      RoundLog log, Selection.Matches matches, Map<TableName, TargetState> states) {
    if (mirror.selection().mayExcludeColumns()) {
      locks.session().run(c -> ColumnLog.require(c, mirror.targetDatabase()));
    }
    Map<TableName, String> records =
        locks.session().call(c -> log.mirroredColumns(c, servers.target()));
    ColumnReview review =
        new ColumnReview(
            mirror, endpoints, matches, name -> copiedSoFar(states.get(name), records.get(name)));
    review.save(locks.session(), locks::tryTake);
    return review;
  }

  /** A target that the user made can have columns that no round has filled yet. */
  private static List<String> copiedSoFar(@Nullable TargetState target, @Nullable String record) {
    if (target == null || (record == null && !target.marked())) {
      return List.of();
    }
    return record == null || record.isEmpty()
        ? target.table().columns().stream().map(Column::name).toList()
        : SourceTable.namesIn(record);
  }

  /** The sources whose targets must be encrypted. */
  private List<Table> encrypted(Selection.Matches matches) {
    return mirror.plainText() == PlainText.ALLOW
        ? List.of()
        : endpoints
            .source()
            .call(c -> Definitions.encrypted(c, servers.source(), matches.tables()));
  }

  private Map<TableName, TargetState> states(List<TableName> sources) {
    List<TableName> targets = sources.stream().map(mirror::targetOf).toList();
    return locks.session().call(c -> TargetState.read(c, servers.target(), targets));
  }

  private Waiting waiting(TableName source, String reason) {
    return new Waiting(mirror.targetOf(source), servers.identify(source), reason);
  }
}
