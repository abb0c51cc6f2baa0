package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.Refusal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamMap;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.UnionTransformation;
import org.apache.flink.streaming.api.transformations.WithBoundedness;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.data.RowData;

/**
 * A stream reads a MySQL table once, and never sees it change. That is right only for history,
 * which a topic continues. So the table's rows must meet an endless source first in a union.
 */
@Internal
public record HistoryUnions(Plan plan, StreamGraph graph) {
  /** The name of a history's source, up to its table. */
  public static final String SOURCE = "History of ";

  public static final String TO_JOIN =
      """
      To join a stream to the table, look its rows up:
        JOIN ... FOR SYSTEM_TIME AS OF stream.proc_time ON ...   -- proc_time AS PROCTIME()
      Or make the stream bounded, for Kafka with 'scan.bounded.mode' = 'latest-offset'.""";

  /** These wait neither for a watermark nor for the end of their input. A history has neither. */
  private static final String BEFORE_THE_UNION =
      "TableSourceScan|(Watermark|MiniBatch)Assigner|(Async)?(Calc|Correlate)|(Lookup)?Join|Expand|\\w*GroupAggregate";

  static void require(Plan plan, StreamGraph graph, List<Transformation<?>> sinks) {
    sinks.stream().flatMap(HistoryUnions::upTo).forEach(new HistoryUnions(plan, graph)::check);
  }

  /** Whether the rows of a history reach this operator. */
  static boolean reaches(Operator operator) {
    return operator.upstream().anyMatch(o -> o.node().getOperatorName().contains(": " + SOURCE));
  }

  /**
   * A MySQL table's rows come in no order of time, so a watermark among them would make some late.
   * This also holds in a query, which reads a history by a plain scan.
   *
   * @param others the statement's sources outside MySQL
   */
  static void dropWatermarks(Operator operator, Set<ObjectIdentifier> others) {
    if (operator.is("WatermarkAssigner")
        && !others.isEmpty()
        && operator.upstream().noneMatch(input -> others.stream().anyMatch(input::scans))) {
      StreamMap<RowData, RowData> unchanged = new StreamMap<>(row -> row);
      operator.node().setOperatorFactory(SimpleOperatorFactory.of(unchanged));
    }
  }

  private void check(Transformation<?> step) {
    if (step instanceof UnionTransformation) {
      if (history(step).isPresent() && upTo(step).anyMatch(this::scansChangelog)) {
        throw new Refusal(
            """
            The history in %s is in a union with a changelog. A union has no order, so an update or a delete could come before its row.
            Leave the history out, and send its rows through the topic, as Debezium's initial snapshot does."""
                .formatted(history(step).orElseThrow()));
      }
    } else if (!(step instanceof PartitionTransformation)) {
      for (Transformation<?> input : step.getInputs()) {
        if (history(input).isPresent()
            && !isEndless(input)
            && (isEndless(step) || !kind(step).matches(BEFORE_THE_UNION))) {
          throw new Refusal(
              """
              A stream reads the MySQL table %s once, and would never see a change. So it can be only in a UNION ALL with a topic, but here it reaches a %s first.
              Move a window or a ROW_NUMBER behind the union. Write an INSERT that reads no topic as a statement of its own.
              %s"""
                  .formatted(
                      history(input).orElseThrow(),
                      kind(step).isEmpty() ? "Sink" : kind(step),
                      TO_JOIN));
        }
      }
    }
  }

  private static Stream<Transformation<?>> upTo(Transformation<?> step) {
    return step.getTransitivePredecessors().stream();
  }

  private static boolean isHistory(Transformation<?> step) {
    return step.getInputs().isEmpty() && step.getName().startsWith(SOURCE);
  }

  private static Optional<String> history(Transformation<?> step) {
    return upTo(step)
        .filter(HistoryUnions::isHistory)
        .map(source -> source.getName().substring(SOURCE.length()))
        .findFirst();
  }

  private boolean isEndless(Transformation<?> step) {
    return upTo(step)
        .filter(source -> !isHistory(source) && !kind(source).equals("Values"))
        .anyMatch(
            s ->
                s instanceof WithBoundedness source
                    && source.getBoundedness() != Boundedness.BOUNDED);
  }

  private boolean scansChangelog(Transformation<?> step) {
    return kind(step).equals("TableSourceScan")
        && !List.of("I").containsAll(plan.changes(operator(step).orElseThrow()));
  }

  private String kind(Transformation<?> step) {
    return operator(step).map(Operator::kind).orElse("");
  }

  private Optional<Operator> operator(Transformation<?> step) {
    StreamNode node = graph.getStreamNode(step.getId());
    return Optional.ofNullable(node).map(found -> new Operator(graph, found, Map.of()));
  }
}
