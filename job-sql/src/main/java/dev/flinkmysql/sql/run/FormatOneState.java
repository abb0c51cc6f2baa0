package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.dialect.Dialect;
import dev.flinkmysql.sql.script.Statement;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.SourceOperatorFactory;
import org.apache.flink.streaming.api.transformations.SourceTransformation;

/**
 * Restores a savepoint of format 1, which left the operator ids to Flink and had one job for each
 * statement. The planner makes the same operators in the same order as it did then, so the n-th
 * operator of a kind takes the state of the n-th. The next checkpoint has it under the new id.
 *
 * @param unclaimed the savepoint's operators. Those that an INSERT takes are removed.
 */
record FormatOneState(String path, List<OperatorState> unclaimed) {
  private static final Pattern SERIAL_NUMBER = Pattern.compile("\\[(\\d+)]");

  void claim(
      Statement insert,
      List<StreamNode> operators,
      List<Transformation<?>> sinks,
      boolean widened) {
    if (widened && operators.stream().anyMatch(OperatorIds::isKeyed)) {
      throw insert.refusal(
          """
          The format-1 savepoint %s holds this INSERT's integers in Flink's narrow types.
          To go on from it, begin the script with: SET '%s' = 'false';
          Or %s"""
              .formatted(path, Dialect.EXACT_INTEGERS.key(), Rebuild.ADVICE));
    }
    Map<String, List<StreamNode>> kinds =
        operators.stream().collect(Collectors.groupingBy(node -> kind(node.getOperatorName())));
    for (Map.Entry<String, List<StreamNode>> ofKind : kinds.entrySet()) {
      String kind = ofKind.getKey();
      List<StreamNode> nodes = ofKind.getValue();
      List<OperatorState> states =
          unclaimed.stream()
              .filter(state -> kind(SavedState.name(state)).equals(kind))
              .sorted(Comparator.comparing(FormatOneState::serialNumber))
              .toList();
      if (states.size() == nodes.size()) {
        for (int i = 0; i < nodes.size(); i++) {
          if (SavedState.holdsAnything(states.get(i))) {
            restore(nodes.get(i), states.get(i), sinks);
          }
        }
        unclaimed.removeAll(states);
      } else if (nodes.stream().anyMatch(OperatorIds::needsState)) {
        throw insert.refusal(
            """
            The format-1 savepoint %s has no state for this INSERT's %s.
            It holds one statement or statement set: restore that, unchanged, in a script of its own.
            Or %s"""
                .formatted(path, kind, Rebuild.ADVICE));
      }
    }
  }

  private static void restore(StreamNode node, OperatorState state, List<Transformation<?>> sinks) {
    node.setUserHash(state.getOperatorID().toHexString());
    for (Transformation<?> sink : sinks) {
      for (Transformation<?> step : sink.getTransitivePredecessors()) {
        if (step.getId() == node.getId()
            && step instanceof SourceTransformation<?, ?, ?> source
            && state.getCoordinatorState() != null) {
          node.setOperatorFactory(startingFrom(state.getCoordinatorState().getData(), source));
        }
      }
    }
  }

  private static <T> SourceOperatorFactory<T> startingFrom(
      byte[] coordinatorState, SourceTransformation<T, ?, ?> planned) {
    SourceOperatorFactory<T> factory =
        new SourceOperatorFactory<>(
            new RenamedSource<>(planned.getSource(), coordinatorState),
            planned.getWatermarkStrategy());
    factory.setChainingStrategy(planned.getChainingStrategy());
    return factory;
  }

  private static String kind(String operatorName) {
    return operatorName.startsWith("Source: ") ? "source" : OperatorIds.stable(operatorName);
  }

  static int serialNumber(OperatorState state) {
    Matcher number = SERIAL_NUMBER.matcher(SavedState.name(state));
    return number.find() ? Integer.parseInt(number.group(1)) : 0;
  }

  /**
   * A source whose state was saved under another operator id. Told of the old id, Flink restores
   * the readers but not the enumerator, which would then hand out every split a second time.
   */
  @SuppressWarnings("ArrayRecordComponent")
  private record RenamedSource<T, S extends SourceSplit, E>(
      Source<T, S, E> source, byte[] coordinatorState) implements Source<T, S, E> {

    @Override
    public SplitEnumerator<S, E> createEnumerator(SplitEnumeratorContext<S> context)
        throws Exception {
      // The coordinator writes its own version first, and then the enumerator's state.
      byte[] enumerator =
          Arrays.copyOfRange(coordinatorState, Integer.BYTES, coordinatorState.length);
      return restoreEnumerator(
          context,
          SimpleVersionedSerialization.readVersionAndDeSerialize(
              getEnumeratorCheckpointSerializer(), enumerator));
    }

    @Override
    public SplitEnumerator<S, E> restoreEnumerator(SplitEnumeratorContext<S> context, E state)
        throws Exception {
      return source.restoreEnumerator(context, state);
    }

    @Override
    public SourceReader<T, S> createReader(SourceReaderContext context) throws Exception {
      return source.createReader(context);
    }

    @Override
    public Boundedness getBoundedness() {
      return source.getBoundedness();
    }

    @Override
    public SimpleVersionedSerializer<S> getSplitSerializer() {
      return source.getSplitSerializer();
    }

    @Override
    public SimpleVersionedSerializer<E> getEnumeratorCheckpointSerializer() {
      return source.getEnumeratorCheckpointSerializer();
    }
  }
}
