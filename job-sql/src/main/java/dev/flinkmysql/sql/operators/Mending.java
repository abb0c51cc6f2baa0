package dev.flinkmysql.sql.operators;

import static org.apache.flink.table.api.config.ExecutionConfigOptions.IDLE_STATE_RETENTION;
import static org.apache.flink.table.api.config.OptimizerConfigOptions.TABLE_OPTIMIZER_NONDETERMINISTIC_UPDATE_STRATEGY;

import dev.flinkmysql.common.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.async.AsyncWaitOperatorFactory;
import org.apache.flink.table.api.config.OptimizerConfigOptions.NonDeterministicUpdateStrategy;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.runtime.operators.CodeGenOperatorFactory;

/**
 * Changes the operators of one statement in streaming mode, so that its target ends with the rows
 * that its query gives. It works on the finished graph, because a change to the plan would change
 * the ids under which the operators' state is saved.
 *
 * @param sources the declared columns and key of each table that the statement scans
 * @param settings what the user has asked for
 */
@Internal
public record Mending(
    Plan plan,
    Map<ObjectIdentifier, ResolvedSchema> sources,
    ReadableConfig settings,
    Failures.Policy policy) {
  /** The name of the operator {@link LookupMemory}. */
  public static final String MEMORY = "LookupMemory";

  /** The name of a state that each of {@link Changes#joins} has. */
  public static final String JOIN_MARK = "gets UPDATE_BEFORE";

  /**
   * What earlier versions lacked, so that their saved state may be wrong.
   *
   * @param memories the operators that were added
   * @param joins the joins that the planner had left without UPDATE_BEFORE
   */
  public record Changes(List<StreamNode> memories, List<StreamNode> joins) {}

  private static final String STRATEGY = TABLE_OPTIMIZER_NONDETERMINISTIC_UPDATE_STRATEGY.key();

  static final String IF_NOTHING_CHANGES =
      "If the looked-up rows never change, you can also SET '%s' = 'IGNORE';".formatted(STRATEGY);

  /** Flink's default is IGNORE too, so it counts only if the user has set it. */
  private static boolean acceptsNonDeterminism(ReadableConfig settings) {
    return settings
        .getOptional(TABLE_OPTIMIZER_NONDETERMINISTIC_UPDATE_STRATEGY)
        .equals(Optional.of(NonDeterministicUpdateStrategy.IGNORE));
  }

  /** Refuses a plan in which a retraction may not find the row that it must take back. */
  public static void requireDeterminism(Plan plan, ReadableConfig settings) {
    Optional<String> warning = plan.nonDeterministicUpdate();
    if (warning.isPresent() && !acceptsNonDeterminism(settings)) {
      throw new Refusal(
          """
          This INSERT could lose updates and deletes, because a value is computed again for a retraction, and may then differ.
          Flink finds: %s
          Leave that value out. For the time of writing, give the MySQL column DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP.
          Or accept wrong rows with SET '%s' = 'IGNORE';"""
              .formatted(warning.get(), STRATEGY));
    }
  }

  /**
   * Changes the operators that lead to these sinks.
   *
   * @param finishesLookups whether every checkpoint must wait for the rows in a lookup
   */
  public Changes apply(StreamGraph graph, List<Transformation<?>> sinks, boolean finishesLookups) {
    HistoryUnions.require(plan, graph, sinks);
    List<Operator> operators = operators(graph, sinks);
    operators.forEach(this::requireStableVersions);
    operators.forEach(operator -> HistoryUnions.dropWatermarks(operator, sources.keySet()));
    Changes changes = new Changes(new ArrayList<>(), new ArrayList<>());
    Duration timeToLive = settings.get(IDLE_STATE_RETENTION);
    Lookups lookups = new Lookups(sources, timeToLive);
    UpdateBefore updateBefore =
        new UpdateBefore(
            plan,
            source ->
                changes
                    .memories()
                    .add(OldRows.appendTo(source, lookups.identityOfRows(source), timeToLive)));
    // This looks into the operators, so it comes before any of them is wrapped.
    for (Operator operator : operators) {
      if (remembers(operator) && !Lookups.hasKey(operator)) {
        updateBefore.sendTo(operator);
      } else if (UpdateBefore.isNeededBy(operator)
          && updateBefore.sendTo(operator)
          && operator.is("Join")) {
        changes.joins().add(operator.node());
      }
    }
    for (Operator operator : operators) {
      Failures failures = new Failures(policy, operator);
      if (remembers(operator)) {
        changes.memories().add(lookups.remember(operator, failures));
      } else if (operator.factory() instanceof AsyncWaitOperatorFactory) {
        if (operator.isAsynchronous()) {
          boolean drains =
              finishesLookups || readsChangelog(operator) || HistoryUnions.reaches(operator);
          MendedLookup.install(operator, failures, drains, null);
        }
      } else if (operator.factory() instanceof SimpleOperatorFactory
          || operator.factory() instanceof CodeGenOperatorFactory) {
        wrap(operator, failures);
        if (changes.joins().contains(operator.node())) {
          operator.wrap(UpdateBefore.Marking::new);
        }
      }
    }
    return changes;
  }

  /** Whether the user has turned off the memory of lookups. */
  public boolean forgets() {
    return acceptsNonDeterminism(settings);
  }

  public boolean groupsByTheClock(StreamGraph graph, List<Transformation<?>> sinks) {
    return operators(graph, sinks).stream().anyMatch(Clocks::groups);
  }

  public boolean usesWatermarks(StreamGraph graph, List<Transformation<?>> sinks) {
    return operators(graph, sinks).stream().anyMatch(KeptWatermark::isNeededBy);
  }

  /** Windows and interval joins drop their state by the watermark, and ignore a TTL. */
  public boolean expiresState(StreamGraph graph, List<Transformation<?>> sinks) {
    boolean hasTtl =
        !settings.get(IDLE_STATE_RETENTION).isZero() || plan.text().contains("STATE_TTL");
    return hasTtl
        && operators(graph, sinks).stream()
            .filter(o -> o.isKeyed() || remembers(o))
            .anyMatch(o -> !o.dividesByTime());
  }

  private static List<Operator> operators(StreamGraph graph, List<Transformation<?>> sinks) {
    Map<Integer, TypeInformation<?>> types = new TreeMap<>();
    for (Transformation<?> sink : sinks) {
      sink.getTransitivePredecessors().forEach(s -> types.put(s.getId(), s.getOutputType()));
    }
    // By their ids, each operator comes after its inputs.
    return types.keySet().stream()
        .filter(id -> graph.getStreamNode(id) != null)
        .map(id -> new Operator(graph, graph.getStreamNode(id), types))
        .filter(o -> !o.kind().isEmpty() && o.readsRows() && !o.node().getOutEdges().isEmpty())
        .toList();
  }

  /**
   * A retraction has the old row's event time, and the version of that time may be gone by then. A
   * LEFT JOIN still emits the delete, which is enough if all that follows goes by the row's key.
   */
  private void requireStableVersions(Operator operator) {
    if (operator.is("TemporalJoin") && !acceptsNonDeterminism(settings)) {
      List<String> changes = plan.changes(operator);
      boolean byKey = operator.description().contains("LeftOuterJoin") && !changes.contains("UB");
      if (!changes.equals(List.of("I")) && !byKey) {
        throw new Refusal(
            """
            This statement joins a changelog with a versioned table, and could lose updates and deletes, because Flink drops old versions.
            Leave out FOR SYSTEM_TIME AS OF, which joins each row with the newest version, or look the rows up in a MySQL table.
            %s"""
                .formatted(IF_NOTHING_CHANGES));
      }
    }
  }

  private boolean remembers(Operator operator) {
    return operator.is("LookupJoin") && readsChangelog(operator) && !forgets();
  }

  private boolean readsChangelog(Operator operator) {
    return !plan.changes(operator).equals(List.of("I"));
  }

  private static void wrap(Operator operator, Failures failures) {
    operator.function().ifPresent(function -> MiniBatches.mend(operator, function));
    operator.function().ifPresent(function -> LateRows.countIfNeeded(operator, function));
    if (KeptWatermark.isNeededBy(operator)) {
      operator.wrap(KeptWatermark::new);
    }
    operator.wrap(wrapped -> new Guard(wrapped, failures));
  }
}
