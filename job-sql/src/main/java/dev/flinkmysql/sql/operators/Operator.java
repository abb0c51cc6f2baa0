package dev.flinkmysql.sql.operators;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.base.IntSerializer;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.AbstractUdfStreamOperator;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperatorFactory;
import org.apache.flink.streaming.api.transformations.StreamExchangeMode;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;
import org.apache.flink.streaming.runtime.partitioner.KeyGroupStreamPartitioner;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.operators.bundle.AbstractMapBundleOperator;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/**
 * One operator that the planner has made, in the graph of a job that has not been submitted yet.
 *
 * @param types the output type of each node, by its id
 */
record Operator(StreamGraph graph, StreamNode node, Map<Integer, TypeInformation<?>> types) {
  private static final Pattern KIND = Pattern.compile("(?:\\[\\d+]:)?([A-Z]\\w+)(?:[(\\[]|$)");

  String description() {
    return Objects.toString(node.getOperatorDescription(), "");
  }

  /**
   * Its name in EXPLAIN, such as Calc or GroupAggregate. It is empty for a connector's operator.
   */
  String kind() {
    Matcher kind = KIND.matcher(description());
    return kind.lookingAt() ? kind.group(1) : "";
  }

  boolean is(String... kinds) {
    return List.of(kinds).contains(kind());
  }

  /** Whether it is a window or an interval join, both of which divide their rows by time. */
  boolean dividesByTime() {
    return kind().matches(".*Window.*|IntervalJoin");
  }

  boolean isKeyed() {
    return node.getStateKeySerializer() != null;
  }

  boolean scans(ObjectIdentifier table) {
    String start = "TableSourceScan(table=[[" + String.join(", ", table.toList());
    return description().contains(start + "]") || description().contains(start + ",");
  }

  boolean isAsynchronous() {
    return is("LookupJoin") || kind().startsWith("Async");
  }

  /** A union has no operator of its own, so each of its branches is an input. */
  List<Operator> inputs() {
    return node.getInEdges().stream().map(this::source).toList();
  }

  private Operator source(StreamEdge edge) {
    return new Operator(graph, graph.getSourceVertex(edge), types);
  }

  /** Every operator between the sources and this one. */
  Stream<Operator> upstream() {
    return inputs().stream().flatMap(input -> Stream.concat(Stream.of(input), input.upstream()));
  }

  /** Whether its rows reach an operator of this kind, directly or through others. */
  boolean feeds(String kind) {
    return node.getOutEdges().stream()
        .map(edge -> new Operator(graph, graph.getTargetVertex(edge), types))
        .anyMatch(next -> next.is(kind) || next.feeds(kind));
  }

  /** Whether its only input hands each row over by a plain call, on the same thread. */
  boolean isChained() {
    return graph.isChainingEnabled()
        && node.getInEdges().size() == 1
        && node.getInEdges().get(0).getPartitioner() instanceof ForwardPartitioner;
  }

  RowType outputType() {
    return ((InternalTypeInfo<?>) Objects.requireNonNull(types.get(node.getId()))).toRowType();
  }

  /** Returns the row type of its first and, for a join, of its second input. */
  List<RowType> inputTypes() {
    List<StreamEdge> edges = node.getInEdges();
    return Stream.of(0, 1, 2)
        .flatMap(input -> edges.stream().filter(e -> e.getTypeNumber() == input).limit(1))
        .map(edge -> source(edge).outputType())
        .toList();
  }

  boolean readsRows() {
    return !inputs().isEmpty()
        && inputs().stream().allMatch(i -> types.get(i.node.getId()) instanceof InternalTypeInfo);
  }

  @SuppressWarnings("unchecked")
  StreamOperatorFactory<RowData> factory() {
    return (StreamOperatorFactory<RowData>) Objects.requireNonNull(node.getOperatorFactory());
  }

  /** The object that holds the operator's logic, unless the operator is generated code. */
  Optional<Object> function() {
    if (!(factory() instanceof SimpleOperatorFactory<?> simple)) {
      return Optional.empty();
    }
    Object operator = simple.getOperator();
    if (operator instanceof AbstractUdfStreamOperator<?, ?> withFunction) {
      return Optional.of(withFunction.getUserFunction());
    }
    return Optional.of(
        operator instanceof AbstractMapBundleOperator<?, ?, ?, ?>
            ? PrivateField.of(operator, "function")
            : operator);
  }

  void wrap(Wrapper.Maker wrapper) {
    node.setOperatorFactory(new Wrapper.Factory(factory(), wrapper));
  }

  /**
   * Puts a keyed operator between this one and all that read from it.
   *
   * @param settings whatever must stay the same for its state to fit. It goes into the id.
   * @param between the type that this operator emits from now on
   */
  StreamNode append(
      StreamOperatorFactory<RowData> factory,
      String kind,
      String settings,
      InternalTypeInfo<RowData> between,
      KeySelector<RowData, Integer> key) {
    int id = Transformation.getNewNodeId();
    // Only an operator of the same name may inherit its state after an edit.
    int fits = (settings + outputType().asSummaryString()).hashCode();
    String name = "%s %08x[%s]".formatted(kind, fits, id);
    InternalTypeInfo<RowData> result = InternalTypeInfo.of(outputType());
    graph.addOperator(id, node.getSlotSharingGroup(), null, factory, between, result, name);
    types.put(id, result);
    StreamNode next = graph.getStreamNode(id);
    next.setParallelism(node.getParallelism());
    next.setMaxParallelism(node.getMaxParallelism());
    next.setBufferTimeout(node.getBufferTimeout());
    next.setOperatorDescription(kind + "(" + settings + ")");
    next.setManagedMemoryUseCaseWeights(Map.of(), Set.of(ManagedMemoryUseCase.STATE_BACKEND));
    graph.setOneInputStateKey(id, key, IntSerializer.INSTANCE);

    for (StreamEdge edge : List.copyOf(node.getOutEdges())) {
      node.getOutEdges().remove(edge);
      connect(id, edge.getPartitioner(), edge.getTargetId(), edge.getTypeNumber());
      // An operator with many inputs relies on their order, so the new edge takes the old place.
      List<StreamEdge> inputs = graph.getTargetVertex(edge).getInEdges();
      inputs.set(inputs.indexOf(edge), inputs.remove(inputs.size() - 1));
    }
    node.setSerializerOut(between.toRowSerializer());
    int groups = KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM;
    connect(node.getId(), new KeyGroupStreamPartitioner<>(key, groups), id, 0);
    return next;
  }

  private void connect(int from, StreamPartitioner<?> partitioner, int to, int input) {
    int exchange = Transformation.getNewNodeId();
    graph.addVirtualPartitionNode(from, exchange, partitioner, StreamExchangeMode.UNDEFINED);
    graph.addEdge(exchange, to, input);
  }
}
