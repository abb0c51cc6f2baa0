package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.script.Passwords;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;

/**
 * Gives a streaming INSERT's operators ids that last. Flink SQL derives an id from the operator's
 * place in the graph, so a new filter would lose a total, and SUM(b) would inherit that of SUM(a).
 *
 * <p>Here an id stays the same as long as the operator's state means the same:
 *
 * <ul>
 *   <li>A source holds offsets. Its id follows from the table's name.
 *   <li>A keyed operator holds a result of all rows so far. Its id follows from its types and from
 *       every step between it and the sources.
 *   <li>Any other holds at most rows in flight. Its id follows from their type.
 * </ul>
 */
final class OperatorIds {
  static final String PREFIX = "sql ";

  /** The planner's serial numbers, the tuning of a lookup, and its table's catalog and database. */
  private static final Pattern INCIDENTAL =
      Pattern.compile(
          "^\\[\\d+]:|\\[\\d+](?=$|: )|, (async|retry)=\\[[^]]*]|(?<=table=\\[)[^],]*\\.");

  private final Map<Integer, String> types = new HashMap<>();
  private final Map<Integer, String> lineages = new HashMap<>();
  private final Map<String, Integer> taken = new HashMap<>();
  private final StreamGraph graph;
  private final String key;

  /**
   * @param key names the INSERT
   */
  OperatorIds(StreamGraph graph, String key) {
    this.graph = graph;
    this.key = key;
  }

  /** Returns the operators that lead to these sinks, in the order that the planner made them. */
  List<StreamNode> assign(List<Transformation<?>> sinks) {
    for (Transformation<?> sink : sinks) {
      for (Transformation<?> step : sink.getTransitivePredecessors()) {
        types.put(step.getId(), String.valueOf(step.getOutputType()));
      }
    }
    List<StreamNode> operators = new ArrayList<>();
    // An operator is made after its inputs. A sink's writer and committer are made last of all.
    for (StreamNode node :
        graph.getStreamNodes().stream().sorted(Comparator.comparing(StreamNode::getId)).toList()) {
      if (types.containsKey(node.getId()) || inputs(node).anyMatch(lineages::containsKey)) {
        operators.add(node);
        lineages.put(node.getId(), lineage(node));
        // An exactly-once sink brings ids of its own.
        if (isSource(node) || node.getTransformationUID() == null) {
          name(node);
        }
      }
    }
    return operators;
  }

  /** Also names an operator that is added after {@link #assign}. The other ids stay as they are. */
  void name(StreamNode node) {
    String id = PREFIX + key + " / " + stable(node.getOperatorName()) + " " + meaning(node);
    graph.setTransformationUID(node.getId(), id + " " + taken.merge(id, 1, Integer::sum));
  }

  /** The part of an id that names its INSERT. */
  static String insertOf(String id) {
    return id.split(" / ", 2)[0];
  }

  /** The part of an id that names its INSERT and its kind of operator, such as GroupAggregate. */
  static String kindOf(String id) {
    return id.replaceFirst(" \\S+ \\d+$", "");
  }

  /**
   * An operator's name or description, without all that may change: GroupAggregate[16] loses 16.
   */
  static String stable(String text) {
    return INCIDENTAL.matcher(Passwords.display(text)).replaceAll("");
  }

  /** Whether the operator's results would be wrong if it started without its state. */
  static boolean needsState(StreamNode node) {
    return isSource(node) || isKeyed(node);
  }

  static boolean isSource(StreamNode node) {
    return node.getInEdges().isEmpty();
  }

  static boolean isKeyed(StreamNode node) {
    return node.getStateKeySerializer() != null;
  }

  private String meaning(StreamNode node) {
    List<String> inputTypes = inputs(node).map(id -> types.getOrDefault(id, "")).toList();
    return isKeyed(node)
        ? Digest.of(inputTypes, String.valueOf(types.get(node.getId())), lineage(node))
        : Digest.of(inputTypes);
  }

  /** A scan lists all of its table's columns, also those that nothing uses. */
  private String lineage(StreamNode node) {
    String description = stable(Objects.toString(node.getOperatorDescription(), ""));
    boolean scan = isSource(node) || description.startsWith("TableSourceScan");
    return Digest.of(
        scan ? stable(node.getOperatorName()) : description,
        inputs(node).map(lineages::get).toList());
  }

  private static Stream<Integer> inputs(StreamNode node) {
    return node.getInEdges().stream().map(StreamEdge::getSourceId);
  }
}
