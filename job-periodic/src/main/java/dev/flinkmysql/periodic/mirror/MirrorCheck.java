package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.periodic.rounds.ColumnLog;
import dev.flinkmysql.periodic.rounds.Ownership;
import dev.flinkmysql.periodic.rounds.RoundLog;
import dev.flinkmysql.periodic.rounds.RoundLog.Entry;
import dev.flinkmysql.periodic.rounds.RoundWork.RoundTables;
import dev.flinkmysql.periodic.rounds.RoundWork.Waiting;
import dev.flinkmysql.periodic.rounds.TargetState;
import dev.flinkmysql.periodic.tables.Definitions;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.PlainText;
import dev.flinkmysql.periodic.tables.Selection;
import dev.flinkmysql.periodic.tables.Servers;
import dev.flinkmysql.periodic.tables.SourceTable;
import dev.flinkmysql.periodic.tables.TablePair;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Decides which tables are mirrored, and makes their targets fit. The same checks run before the
 * start, where a problem is a refusal, and before every round, where a problem makes that one table
 * wait. A table whose definitions have not changed gets only the {@link ColumnReview}.
 */
final class MirrorCheck {
  /** The definitions with which a table has passed its checks. */
  private record Passed(SourceTable source, boolean encrypted, TargetState target) {}

  private final Mirror mirror;
  private final Endpoints endpoints;
  private final TargetLocks locks;
  private final Endpoint lockedTarget;
  private final Servers servers;
  private final Map<TableName, Passed> passed = new HashMap<>();

  /** The mirrored columns of each source, for a bookkeeping table that cannot record them. */
  private final Map<TableName, String> lastColumns = new HashMap<>();

  MirrorCheck(Mirror mirror, Endpoints endpoints, TargetLocks locks) {
    this.mirror = mirror;
    this.endpoints = endpoints;
    this.locks = locks;
    lockedTarget = Endpoint.under(locks);
    servers = mirror.servers();
  }

  RoundLog beforeStart() {
    Refusal.Causes causes = Refusal.collect();
    Selection.Matches matches = mirror.select(endpoints.source(), causes);
    List<TableName> names = matches.names();
    if (names.isEmpty()) {
      causes.throwIfAny();
    }
    TableName anchor = mirror.targetOf(names.get(0));
    Snapshot now = new Snapshot(matches);
    causes.check(() -> lockedTarget.run(c -> RoundLog.check(c, anchor)));
    now.entries = lockedTarget.call(c -> RoundLog.peek(c, servers.target(), anchor));
    List<TargetCheck> checks = new ArrayList<>();
    for (Table table : matches.tables()) {
      causes.check(() -> checks.add(now.check(table, /* beforeStart= */ true)));
    }
    causes.throwIfAny();

    RoundLog log = lockedTarget.call(c -> RoundLog.open(c, anchor));
    ColumnReview review = now.review();
    for (TargetCheck check : checks) {
      TableName name = check.source().name();
      TableName target = mirror.targetOf(name);
      Optional<String> undecided = review.reasonToWait(name);
      if (now.states.containsKey(target) || undecided.isEmpty()) {
        causes.check(() -> check.claim(log));
      } else {
        // The target is created when its columns are decided. Its row is needed before that,
        // because the writers may report in it.
        lockedTarget.run(c -> log.showWaiting(c, target, servers.identify(name), undecided.get()));
      }
    }
    causes.throwIfAny();
    Progress.say(
        "Mirroring %s from %s to %s"
            .formatted(
                names.size() == 1 ? names.get(0).name() : names.size() + " tables",
                servers.source().mysql(),
                (names.size() == 1 ? anchor.name() + " in " : "") + servers.target().mysql()));
    return log;
  }

  RoundTables beforeRound(RoundLog log, boolean recheckAll) {
    Selection.Matches matches = endpoints.source().call(mirror::match);
    Snapshot now = new Snapshot(matches);
    now.entries = lockedTarget.call(c -> log.entries(c, servers.target()));
    ColumnReview review = now.review();
    List<TablePair> ready = new ArrayList<>();
    List<Waiting> waiting = new ArrayList<>();
    for (TableName name : matches.missing()) {
      String reason =
          "Its source %s does not exist, or the account may not see it. No row is deleted.";
      waiting.add(waiting(name, reason.formatted(name)));
    }
    for (Table table : matches.tables()) {
      Passed last = passed.remove(table.name());
      Optional<String> undecided = review.reasonToWait(table.name());
      try {
        if (last == null || recheckAll || undecided.isPresent() || now.differs(table, last)) {
          TargetCheck check = now.check(table, /* beforeStart= */ false);
          if (undecided.isPresent()) {
            throw new Refusal(undecided.get());
          }
          last = new Passed(check.source(), now.encrypted.contains(table), check.follow(log));
          lastColumns.put(table.name(), check.source().record());
        }
        passed.put(table.name(), last);
        ready.add(new TablePair(last.source(), last.target().table(), review.assumedFor(table)));
      } catch (Refusal problem) {
        waiting.add(waiting(table.name(), String.valueOf(problem.getMessage())));
      }
      locks.keepAlive();
    }
    for (TableName gone : List.copyOf(passed.keySet())) {
      if (!now.sources.contains(gone)) {
        passed.remove(gone);
        Progress.say(
            "%s no longer exists. %s stays as it is.".formatted(gone, mirror.targetOf(gone)));
      }
    }
    return new RoundTables(ready, waiting);
  }

  private Waiting waiting(TableName source, String reason) {
    return new Waiting(mirror.targetOf(source), servers.identify(source), reason);
  }

  /** What both servers say about all selected tables, which takes only a few queries. */
  private final class Snapshot {
    private final Selection.Matches matches;
    private final List<TableName> sources;
    private final Map<TableName, TargetState> states;
    private Map<TableName, Entry> entries = Map.of();

    /** The sources whose targets must be encrypted. */
    private final List<Table> encrypted;

    Snapshot(Selection.Matches matches) {
      this.matches = matches;
      sources = matches.names();
      List<TableName> targets = sources.stream().map(mirror::targetOf).toList();
      // With the locks taken first, no other job changes a target's owner after it has been read.
      matches.tables().forEach(table -> locks.tryTake(mirror.targetOf(table.name())));
      states = lockedTarget.call(c -> TargetState.read(c, servers.target(), targets));
      encrypted =
          mirror.plainText() == PlainText.ALLOW
              ? List.of()
              : endpoints
                  .source()
                  .call(c -> Definitions.encrypted(c, servers.source(), matches.tables()));
    }

    boolean differs(Table source, Passed last) {
      return !last.source().whole().equals(source)
          || last.encrypted() != encrypted.contains(source)
          || !last.target().equals(states.get(mirror.targetOf(source.name())));
    }

    /** Refuses with all that is wrong with one table, and changes nothing. */
    TargetCheck check(Table table, boolean beforeStart) {
      TableName target = mirror.targetOf(table.name());
      if (!beforeStart && !states.containsKey(target)) {
        List<String> unmatched = mirror.selection().unmatchedTables(matches);
        if (!unmatched.isEmpty()) {
          throw new Refusal("It may be a table that was renamed: " + unmatched.get(0));
        }
      }
      mirror.requireOwnTarget(table.name(), sources);
      locks.take(TargetLocks.Target.replaced(target));
      SourceTable source =
          endpoints.sourceInItsZone().check(c -> mirror.selection().apply(c, table));
      Entry entry = entries.get(target);
      TargetCheck check =
          new TargetCheck(
              mirror,
              endpoints,
              lockedTarget,
              source,
              encrypted.contains(table),
              new Ownership(
                  servers,
                  target,
                  servers.identify(table.name()),
                  mirror.choice(),
                  entry,
                  states.get(target)),
              entry == null || entry.columns().isEmpty()
                  ? lastColumns.getOrDefault(table.name(), "")
                  : entry.columns());
      check.refuse(beforeStart);
      return check;
    }

    /** Reviews the columns of all tables, and records the result. */
    ColumnReview review() {
      if (mirror.selection().mayExcludeColumns()) {
        lockedTarget.run(c -> ColumnLog.require(c, mirror.targetDatabase()));
      }
      ColumnReview review = new ColumnReview(mirror, endpoints, matches, this::copiedSoFar);
      review.save(lockedTarget, locks::tryTake);
      return review;
    }

    /** A target that the user made can have columns that no round has filled yet. */
    private List<String> copiedSoFar(TableName target) {
      TargetState state = states.get(target);
      Entry entry = entries.get(target);
      String recorded = entry != null && entry.hasHadRound() ? entry.columns() : null;
      if (state == null || (recorded == null && !state.marked())) {
        return List.of();
      }
      return recorded == null || recorded.isEmpty()
          ? Column.names(state.table().columns())
          : SourceTable.namesIn(recorded);
    }
  }
}
