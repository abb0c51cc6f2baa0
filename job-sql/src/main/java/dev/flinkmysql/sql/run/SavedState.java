package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.operators.Branches;
import dev.flinkmysql.sql.operators.KeptWatermark;
import dev.flinkmysql.sql.operators.Mending;
import dev.flinkmysql.twopc.connector.SinkCommits;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.core.fs.FileSystem.WriteMode;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.CompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.DefaultOperatorStateBackend;
import org.apache.flink.runtime.state.DefaultOperatorStateBackendBuilder;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.jspecify.annotations.Nullable;

/**
 * The operators of a checkpoint or savepoint, held against those of the script before anything
 * runs. Flink alone would let a new total start at zero while its source goes on from the middle.
 */
final class SavedState {
  private static final String RESULT = " / result ";
  private static final String WITH_REBUILD = " with --rebuild";

  /** The name under which Flink keeps the state of a sink's writer. */
  private static final String WRITER_STATES = "writer_raw_states";

  /**
   * An INSERT's part of the state.
   *
   * @param misfit what the state does not fit, or null if the INSERT can go on from it
   * @param edited whether an INSERT with another result has saved it
   * @param doubtful whether it is from a version whose lookups or joins could miss a change
   */
  record Claim(
      List<OperatorState> states, @Nullable String misfit, boolean edited, boolean doubtful) {}

  private final String path;
  private final Path folder;
  private final boolean acceptsEdit;
  private final CheckpointMetadata saved;
  private final List<OperatorState> unclaimed;

  private SavedState(String path, Path folder, boolean acceptsEdit, CheckpointMetadata saved) {
    this.path = path;
    this.folder = folder;
    this.acceptsEdit = acceptsEdit;
    this.saved = saved;
    this.unclaimed = new ArrayList<>(saved.getOperatorStates());
  }

  static SavedState read(String path, boolean acceptsEdit) throws IOException {
    CompletedCheckpointStorageLocation location =
        AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(path);
    try (DataInputStream in = new DataInputStream(location.getMetadataHandle().openInputStream())) {
      String folder = location.getExternalPointer();
      ClassLoader loader = Thread.currentThread().getContextClassLoader();
      return new SavedState(
          path,
          new Path(folder),
          acceptsEdit,
          Checkpoints.loadCheckpointMetadata(in, loader, folder));
    }
  }

  /** Has each checkpoint say which result the INSERT computes, and whether --rebuild was on. */
  static void note(StreamGraph graph, StreamInsert.Wired wired, boolean rebuild) {
    StreamNode last = wired.operators().get(wired.operators().size() - 1);
    Branches.addNote(graph, last, "Result", noteOf(wired) + (rebuild ? WITH_REBUILD : ""));
  }

  private static String noteOf(StreamInsert.Wired wired) {
    return wired.name() + RESULT + wired.result();
  }

  boolean isFromRunWithRebuild() {
    return ids().anyMatch(id -> id.contains(RESULT) && id.endsWith(WITH_REBUILD));
  }

  boolean isFormatOne() {
    return ids().noneMatch(id -> id.startsWith(OperatorIds.PREFIX));
  }

  long checkpoint() {
    return saved.getCheckpointId();
  }

  /** Returns nothing for an INSERT that is new. */
  Optional<Claim> claim(StreamInsert.Wired wired) {
    StreamInsert insert = wired.insert();
    List<OperatorState> claimed = new ArrayList<>(unclaimed);
    List<String> misfits = new ArrayList<>();
    if (isFormatOne()) {
      new FormatOneState(path, unclaimed)
          .claim(insert.step().statement(), wired.operators(), insert.sinks(), insert.widened());
    } else if (ids().map(OperatorIds::insertOf).noneMatch(wired.name()::equals)) {
      return Optional.empty();
    } else {
      take(wired.operators()).stream()
          .filter(OperatorIds::needsState)
          .forEach(node -> misfits.add(node.getOperatorName()));
    }
    // The memory of a lookup can also start without state, and the user can turn it off.
    boolean doubtful =
        !take(wired.changes().memories()).isEmpty()
            || !wired.changes().joins().stream().allMatch(this::isMarked);
    List<OperatorState> leftOver =
        unclaimed.stream().filter(s -> OperatorIds.insertOf(id(s)).equals(wired.name())).toList();
    leftOver.stream()
        .filter(SavedState::holdsAnything)
        .filter(s -> !(insert.mending().forgets() && name(s).startsWith(Mending.MEMORY)))
        .forEach(state -> misfits.add("plan, which has no place for the old " + name(state)));
    boolean edited =
        leftOver.stream()
            .map(SavedState::id)
            .anyMatch(id -> id.startsWith(wired.name() + RESULT) && !id.startsWith(noteOf(wired)));
    if (edited && wired.isKeyed() && !acceptsEdit) {
      misfits.add("result, which depends on its query, its views and table.local-time-zone");
    }
    unclaimed.removeAll(leftOver);
    claimed.removeAll(unclaimed);
    String misfit = misfits.isEmpty() ? null : OperatorIds.stable(misfits.get(0));
    return Optional.of(new Claim(claimed, misfit, edited && !acceptsEdit, doubtful));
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

  private boolean isMarked(StreamNode join) {
    return saved.getOperatorStates().stream()
        .filter(
            state ->
                id(state).equals(join.getTransformationUID())
                    || state.getOperatorID().toHexString().equals(join.getUserHash()))
        .flatMap(state -> state.getStates().stream())
        .flatMap(subtask -> subtask.getManagedOperatorState().stream())
        .anyMatch(lists -> lists.getStateNameToPartitionOffsets().containsKey(Mending.JOIN_MARK));
  }

  /** Whether MySQL holds exactly the commits that the sink had made when the state was saved. */
  boolean isLevel(Claim claim, SinkCommits sink) throws IOException {
    List<OperatorState> writer =
        claim.states().stream().filter(state -> id(state).equals(sink.writerId())).toList();
    if (writer.stream().anyMatch(OperatorState::isFullyFinished)) {
      // Flink keeps no state of a writer whose input has ended.
      return sink.exist();
    }
    List<OperatorStateHandle> handles =
        writer.stream()
            .flatMap(state -> state.getStates().stream())
            .flatMap(subtask -> subtask.getManagedOperatorState().stream())
            .toList();
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    List<byte[]> writers = new ArrayList<>();
    try (CloseableRegistry streams = new CloseableRegistry();
        DefaultOperatorStateBackend backend =
            new DefaultOperatorStateBackendBuilder(
                    loader, new ExecutionConfig(), false, handles, streams)
                .build()) {
      backend
          .getListState(
              new ListStateDescriptor<>(WRITER_STATES, BytePrimitiveArraySerializer.INSTANCE))
          .get()
          .forEach(writers::add);
    } catch (Exception e) {
      throw new IOException(e);
    }
    return sink.isLevelWith(checkpoint(), writers);
  }

  /** Whether the state has an INSERT that the script lacks. Call it after all claims. */
  boolean hasRemovedInsert() {
    return unclaimed.stream().anyMatch(state -> id(state).startsWith(OperatorIds.PREFIX));
  }

  boolean isUnclaimed(SinkCommits sink) {
    return unclaimed.stream().anyMatch(state -> id(state).equals(sink.writerId()));
  }

  /** State that no INSERT has claimed can hold rows that are not yet written. */
  void requireAllClaimed() {
    List<String> left =
        unclaimed.stream().filter(SavedState::holdsAnything).map(SavedState::name).toList();
    if (!left.isEmpty()) {
      throw new Refusal(
          """
          The script has changed, and has no place for the state that %s holds of: %s.
          Undo the change, or %s
          If you have only removed an INSERT, -D%s=true drops its state."""
              .formatted(
                  path,
                  String.join(", ", left.stream().map(OperatorIds::stable).sorted().toList()),
                  Rebuild.ADVICE,
                  StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE.key()));
    }
  }

  /**
   * Returns the path of a checkpoint that has only these parts. Flink restores every operator whose
   * id it finds, so this writes a second index of the state. That stands beside the first, because
   * a savepoint names its files relative to its folder.
   */
  String only(Collection<Claim> kept) {
    List<OperatorState> states = kept.stream().flatMap(claim -> claim.states().stream()).toList();
    Path index = new Path(folder, "_metadata-for-rebuild");
    try (OutputStream out = index.getFileSystem().create(index, WriteMode.OVERWRITE)) {
      Checkpoints.storeCheckpointMetadata(
          new CheckpointMetadata(
              checkpoint(), states, saved.getMasterStates(), saved.getCheckpointProperties()),
          out);
    } catch (IOException e) {
      throw new Refusal(
          "To rebuild only some INSERTs, the job must write %s: %s%nCopy the savepoint to a folder that it may write, or leave it out to rebuild all."
              .formatted(index, e.getMessage()));
    }
    return index.toString();
  }

  private Stream<String> ids() {
    return saved.getOperatorStates().stream().map(SavedState::id);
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
