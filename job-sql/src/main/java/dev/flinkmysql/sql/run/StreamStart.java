package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.sql.run.SavedState.Claim;
import dev.flinkmysql.sql.run.StreamInsert.Wired;
import dev.flinkmysql.twopc.connector.SinkCommits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.jspecify.annotations.Nullable;

/**
 * Decides how each streaming INSERT starts. It goes on from its saved state, is {@linkplain Rebuild
 * rebuilt}, or {@linkplain EmptyStart starts empty}. If that would not give the right target, the
 * run is refused.
 */
final class StreamStart {
  private final Options options;
  private final boolean rebuild;
  private final List<Step> steps;
  private final List<Wired> inserts;
  private final StreamGraph graph;
  private final IdentityHashMap<Wired, Claim> claims = new IdentityHashMap<>();
  private final List<Rebuild> rebuilds = new ArrayList<>();
  private @Nullable SavedState saved;
  private Optional<String> path = Optional.empty();

  StreamStart(Options options, List<Step> steps, List<Wired> inserts, StreamGraph graph) {
    this.options = options;
    this.rebuild = options.get(SqlOptions.REBUILD);
    this.steps = steps;
    this.inserts = inserts;
    this.graph = graph;
  }

  /** For a run without state. With --fresh too, a rebuild leaves out what it cannot replace. */
  void withoutState() {
    boolean fresh = options.get(SqlOptions.FRESH);
    for (Wired wired : inserts) {
      if (rebuild && (!fresh || wired.insert().usage().canRebuild())) {
        rebuild(wired);
      } else if (fresh) {
        new EmptyStart(wired, steps).requireHarmless();
      } else {
        new EmptyStart(wired, steps).requireFirst();
      }
    }
  }

  /**
   * @param embedded whether this process is the one that restores the state
   * @param mayDrop whether the user lets the state of a removed INSERT go
   */
  void from(String state, boolean embedded, boolean mayDrop) {
    path = Optional.of(state);
    try {
      SavedState read = SavedState.read(state, options.get(SqlOptions.ACCEPT_EDIT));
      if (rebuild && read.isFormatOne()) {
        // Such a savepoint holds a single statement.
        path = Optional.empty();
        withoutState();
      } else {
        saved = read;
        resumeOrRebuild(read, mayDrop);
      }
    } catch (IOException e) {
      if (embedded || rebuild) {
        throw new Refusal(
            "Cannot use the state in %s: %s%nName a savepoint that is whole. Or leave it out, and pass --rebuild --fresh, which computes all targets again."
                .formatted(state, e.getMessage()));
      }
      Progress.say("This client cannot read " + state + ", so it cannot check the script's edits.");
    }
  }

  private void resumeOrRebuild(SavedState state, boolean mayDrop) throws IOException {
    inserts.forEach(wired -> state.claim(wired).ifPresent(claim -> claims.put(wired, claim)));
    List<Wired> outdated = rebuild ? outdated(state) : List.of();
    for (Wired wired : inserts) {
      Claim claim = claims.get(wired);
      if (outdated.contains(wired)) {
        claims.remove(wired);
        rebuild(wired);
      } else if (claim == null) {
        new EmptyStart(wired, steps).requireFirst();
      } else {
        requireFit(wired.insert(), claim);
      }
    }
    if (!mayDrop && !(rebuild && (state.hasRemovedInsert() || claims.isEmpty()))) {
      state.requireAllClaimed();
    }
    if (!outdated.isEmpty()) {
      path = claims.isEmpty() ? Optional.empty() : Optional.of(state.only(claims.values()));
    } else if (rebuild) {
      Progress.say(
          "Nothing is rebuilt, because the saved state fits the script and MySQL. To rebuild all the same, add --fresh once.");
    }
  }

  /**
   * The INSERTs that --rebuild applies to. If the option is the only change since the last run, the
   * user wants all of them rebuilt. If the last run had it too, it was only left on the command
   * line.
   */
  private List<Wired> outdated(SavedState state) throws IOException {
    List<Wired> outdated = new ArrayList<>();
    for (Wired wired : inserts) {
      Claim claim = claims.get(wired);
      if (claim == null
          ? rebuildsNewInsert(state, wired.insert())
          : !isCurrent(state, wired.insert(), claim)) {
        outdated.add(wired);
      }
    }
    if (!outdated.isEmpty() || state.isFromRunWithRebuild() || state.hasRemovedInsert()) {
      return outdated;
    }
    List<Wired> able = inserts.stream().filter(w -> w.insert().usage().canRebuild()).toList();
    return able.isEmpty() ? inserts : able;
  }

  /** An option that was merely left on must not delete the rows in a new INSERT's table. */
  private static boolean rebuildsNewInsert(SavedState state, StreamInsert added) {
    return added.usage().canRebuild()
        && (!state.isFromRunWithRebuild()
            || added.usage().exactlyOnceSinks().stream()
                .anyMatch(
                    sink -> sink.exist() || sink.rivals().stream().anyMatch(state::isUnclaimed)));
  }

  /** An INSERT that cannot be rebuilt goes on whenever it would without the option. */
  private static boolean isCurrent(SavedState state, StreamInsert insert, Claim claim)
      throws IOException {
    if (claim.misfit() != null || !insert.usage().canRebuild()) {
      return claim.misfit() == null;
    }
    for (SinkCommits sink : insert.usage().exactlyOnceSinks()) {
      if (!state.isLevel(claim, sink)) {
        return false;
      }
    }
    return !claim.edited() && !claim.doubtful();
  }

  private static void requireFit(StreamInsert insert, Claim claim) {
    if (claim.misfit() != null) {
      throw insert.refusal(
          """
          This INSERT, its tables or its settings have changed, and the saved state does not fit its %s.
          Undo the change, or %s
          If it has the same operators, types and keys as before, and no ROW_NUMBER, pass --accept-edit once to keep its old results.
          After an upgrade, see CHANGELOG.md for the queries that earlier versions planned wrongly."""
              .formatted(claim.misfit(), Rebuild.ADVICE));
    }
    if (claim.doubtful()) {
      insert.say(
          "The saved state comes from lookups or joins that could miss an update or a delete. So %s may be wrong, now or after a later delete. To be sure, pass --rebuild.");
    }
  }

  private void rebuild(Wired wired) {
    Rebuild next = new Rebuild(wired, graph, sink -> saved != null && saved.isUnclaimed(sink));
    next.prepare(steps);
    rebuilds.add(next);
  }

  /** The state that the job restores. */
  Optional<String> path() {
    return path;
  }

  /** Whether that state was held against the script, so that Flink need not. */
  boolean isChecked() {
    return saved != null;
  }

  /** Whether a stream that is rebuilt has run before, which was after the bounded INSERTs. */
  boolean rebuildsEarlierRun() {
    return rebuilds.stream()
        .flatMap(next -> next.wired().insert().usage().exactlyOnceSinks().stream())
        .anyMatch(SinkCommits::exist);
  }

  /** Call it just before the job is submitted. */
  void beginRebuilds() {
    long startedFrom = saved == null || path.isEmpty() ? 0 : saved.checkpoint();
    rebuilds.forEach(next -> next.begin(startedFrom));
  }
}
