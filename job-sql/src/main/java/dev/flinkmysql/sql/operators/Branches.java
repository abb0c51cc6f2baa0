package dev.flinkmysql.sql.operators;

import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamMap;
import org.apache.flink.streaming.api.transformations.StreamExchangeMode;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;
import org.apache.flink.util.OutputTag;

/** Adds operators to a finished graph, on a side output of one of its operators. */
@Internal
public final class Branches {
  private Branches() {}

  /**
   * Adds an operator that gets no record and has no state. Its id is a note that each checkpoint
   * keeps, and that Flink does not miss if a later job has another.
   */
  public static void addNote(StreamGraph graph, StreamNode from, String name, String id) {
    var nothing = new OutputTag<>("nothing", Types.BOOLEAN);
    StreamNode note =
        add(graph, from, nothing, new ForwardPartitioner<>(), new StreamMap<>(any -> any), name);
    graph.setTransformationUID(note.getId(), id);
  }

  static <T> StreamNode add(
      StreamGraph graph,
      StreamNode from,
      OutputTag<T> tag,
      StreamPartitioner<T> partitioner,
      OneInputStreamOperator<T, ?> operator,
      String name) {
    int side = Transformation.getNewNodeId();
    int exchange = Transformation.getNewNodeId();
    int id = Transformation.getNewNodeId();
    var factory = SimpleOperatorFactory.of(operator);
    // Flink cannot restore a chain in which a finished operator has a new neighbour.
    factory.setChainingStrategy(ChainingStrategy.NEVER);
    graph.addOperator(id, from.getSlotSharingGroup(), null, factory, tag.getTypeInfo(), null, name);
    StreamNode added = graph.getStreamNode(id);
    added.setParallelism(from.getParallelism());
    added.setMaxParallelism(from.getMaxParallelism());
    added.setBufferTimeout(from.getBufferTimeout());
    graph.addVirtualSideOutputNode(from.getId(), side, tag);
    graph.addVirtualPartitionNode(side, exchange, partitioner, StreamExchangeMode.UNDEFINED);
    graph.addEdge(exchange, id, 0);
    // Flink cannot rescale a forward edge that an unaligned checkpoint has saved data of.
    added.getInEdges().forEach(edge -> edge.setSupportsUnalignedCheckpoints(false));
    return added;
  }
}
