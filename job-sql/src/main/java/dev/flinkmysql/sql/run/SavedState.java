package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.operators.KeptWatermark;
import dev.flinkmysql.sql.operators.Mending;
import dev.flinkmysql.sql.script.Statement;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.CompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.streaming.api.graph.StreamNode;

/**
 * The operators of a checkpoint or savepoint, held against those of the script before anything
 * runs. Flink alone would let a new total start at zero while its source goes on from the middle.
 */
final class SavedState {
  private static final String FRESH =
      "pass --fresh, which reads the source anew and keeps the rows that are there.";

  private final String path;
  private final boolean acceptsEdit;
  private final List<OperatorState> saved;
  private final List<OperatorState> unclaimed;
  private final Set<String> insertsKept = new HashSet<>();

  private SavedState(String path, boolean acceptsEdit, Collection<OperatorState> saved) {
    this.acceptsEdit = acceptsEdit;
    this.path = path;
    this.saved = List.copyOf(saved);
    this.unclaimed = new ArrayList<>(saved);
  }

  /** Returns nothing if only the cluster can read the path. Flink then makes its own checks. */
  static Optional<SavedState> read(String path, boolean embedded, boolean acceptsEdit) {
    try {
      CompletedCheckpointStorageLocation location =
          AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(path);
      try (DataInputStream in =
          new DataInputStream(location.getMetadataHandle().openInputStream())) {
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        return Optional.of(
            new SavedState(
                path,
                acceptsEdit,
                Checkpoints.loadCheckpointMetadata(in, loader, location.getExternalPointer())
                    .getOperatorStates()));
      }
    } catch (IOException e) {
      if (embedded) {
        throw new Refusal(
            "Cannot read the state in %s: %s%nName a savepoint that is whole, or %s"
                .formatted(path, e.getMessage(), FRESH));
      }
      Progress.say("This client cannot read " + path + ", so it cannot check the script's edits.");
      return Optional.empty();
    }
  }

  /** Refuses an INSERT that can use only a part of its state. False for one that is new. */
  boolean claim(
      Statement insert,
      List<StreamNode> operators,
      List<Transformation<?>> sinks,
      boolean widened) {
    Set<String> ids = saved.stream().map(SavedState::id).collect(Collectors.toSet());
    if (ids.stream().noneMatch(id -> id.startsWith(OperatorIds.PREFIX))) {
      new FormatOneState(path, unclaimed).claim(insert, operators, sinks, widened);
      return true;
    }
    String name = OperatorIds.insertOf(operators.get(0).getTransformationUID());
    if (ids.stream().map(OperatorIds::insertOf).noneMatch(name::equals)) {
      return false;
    }
    insertsKept.add(name);
    List<StreamNode> missing = take(operators).stream().filter(OperatorIds::needsState).toList();
    if (!missing.isEmpty()) {
      throw insert.refusal(
          """
          This INSERT, its tables or its settings have changed, and the saved state does not fit its %s.
          Undo the change, or %s
          If it has the same operators, types and keys as before, and no ROW_NUMBER, pass --accept-edit once to keep its old results.
          After an upgrade, see CHANGELOG.md for the queries that earlier versions planned wrongly."""
              .formatted(OperatorIds.stable(missing.get(0).getOperatorName()), FRESH));
    }
    return true;
  }

  /** Claims the state of these operators of one INSERT, and returns those that have none. */
  private List<StreamNode> take(List<StreamNode> operators) {
    List<StreamNode> missing = new ArrayList<>(operators);
    missing.removeIf(node -> unclaimed.removeIf(s -> id(s).equals(node.getTransformationUID())));
    if (acceptsEdit) {
      missing.stream()
          .filter(OperatorIds::isKeyed)
          // These have several forms under one name, and each would ignore the state of the others.
          .filter(node -> !node.getOperatorName().matches("(Rank|Deduplicate|SortLimit)\\b.*"))
          .collect(Collectors.groupingBy(node -> OperatorIds.kindOf(node.getTransformationUID())))
          .forEach(
              (kind, nodes) -> {
                if (inherit(kind, nodes)) {
                  missing.removeAll(nodes);
                }
              });
    }
    return missing;
  }

  /** The n-th operator of a kind takes the state of the n-th, if there are as many as before. */
  private boolean inherit(String kind, List<StreamNode> nodes) {
    List<OperatorState> states =
        unclaimed.stream()
            .filter(state -> OperatorIds.kindOf(id(state)).equals(kind))
            .sorted(Comparator.comparing(FormatOneState::serialNumber))
            .toList();
    if (states.size() != nodes.size()) {
      return false;
    }
    for (int i = 0; i < nodes.size(); i++) {
      nodes.get(i).setUserHash(states.get(i).getOperatorID().toHexString());
    }
    unclaimed.removeAll(states);
    return true;
  }

  /**
   * Claims the memories of an INSERT's lookups, which can also start without state. Returns false
   * if the state was computed without one of these changes.
   */
  boolean claimChanges(Mending.Changes changes) {
    return take(changes.memories()).isEmpty() && changes.joins().stream().allMatch(this::isMarked);
  }

  private boolean isMarked(StreamNode join) {
    return saved.stream()
        .filter(
            state ->
                id(state).equals(join.getTransformationUID())
                    || state.getOperatorID().toHexString().equals(join.getUserHash()))
        .flatMap(state -> state.getStates().stream())
        .flatMap(subtask -> subtask.getManagedOperatorState().stream())
        .anyMatch(lists -> lists.getStateNameToPartitionOffsets().containsKey(Mending.JOIN_MARK));
  }

  void dropMemories(String insertKey) {
    String start = OperatorIds.PREFIX + insertKey + " / " + Mending.MEMORY;
    unclaimed.removeIf(state -> id(state).startsWith(start));
  }

  /** Only a removed INSERT may drop its state. That of any other can hold rows not yet written. */
  void requireAllClaimed(boolean mayDropRemovedInserts) {
    List<String> left =
        unclaimed.stream()
            .filter(SavedState::holdsAnything)
            .filter(
                state ->
                    !mayDropRemovedInserts || insertsKept.contains(OperatorIds.insertOf(id(state))))
            .map(SavedState::name)
            .toList();
    if (!left.isEmpty()) {
      throw new Refusal(
          """
          The script has changed, and has no place for the state that %s holds of: %s.
          Undo the change, or %s
          If the edit keeps all operators, types and keys, --accept-edit gives them their old state.
          If you have only removed an INSERT, -D%s=true drops its state."""
              .formatted(
                  path,
                  String.join(", ", left.stream().map(OperatorIds::stable).sorted().toList()),
                  FRESH,
                  StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE.key()));
    }
  }

  static boolean holdsAnything(OperatorState state) {
    return state.getCoordinatorState() != null
        || state.getStates().stream().anyMatch(SavedState::holdsAnything);
  }

  /** A list in operator state takes up some bytes even when it has no element. */
  private static boolean holdsAnything(OperatorSubtaskState state) {
    return state.getStateSize() > state.getManagedOperatorState().getStateSize()
        || state.getManagedOperatorState().stream()
            .flatMap(handle -> handle.getStateNameToPartitionOffsets().entrySet().stream())
            .filter(list -> !list.getKey().equals(KeptWatermark.STATE))
            .anyMatch(list -> list.getValue().getOffsets().length > 0);
  }

  private static String id(OperatorState state) {
    return state.getOperatorUid().orElse("");
  }

  static String name(OperatorState state) {
    return state.getOperatorName().orElse("an operator");
  }
}
