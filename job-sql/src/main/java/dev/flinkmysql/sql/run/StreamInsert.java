package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.sql.operators.HistoryUnions;
import dev.flinkmysql.sql.operators.Mending;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import dev.flinkmysql.sql.usage.Usage;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.table.catalog.Column;

/**
 * A streaming INSERT that is planned.
 *
 * @param typed the statement before the dialect has fitted it to its tables
 * @param origin names its sources
 * @param usage has the final names of the sinks, which the step's own usage lacks
 * @param widened whether its integers are wider than Flink's own
 */
record StreamInsert(
    Step step,
    Statement typed,
    String origin,
    Usage usage,
    List<Transformation<?>> sinks,
    boolean widened,
    Mending mending) {
  /**
   * The INSERT in the job's graph.
   *
   * @param name begins the ids of its operators, and so is how its saved state is found
   */
  record Wired(
      StreamInsert insert,
      String name,
      List<StreamNode> operators,
      Mending.Changes changes,
      boolean groupsByTheClock) {
    /** Whether its results depend on earlier rows. */
    boolean isKeyed() {
      return operators.stream().anyMatch(OperatorIds::isKeyed) || !changes.memories().isEmpty();
    }

    /**
     * Changes with all that can change the result. The ids of keyed operators already follow the
     * computed columns that they use, and an unused one must not count there.
     */
    String result() {
      List<String> computed =
          insert.usage().schemas().values().stream()
              .flatMap(schema -> schema.getColumns().stream())
              .filter(column -> column instanceof Column.ComputedColumn && !isKeyed())
              .map(Column::asSummaryString)
              .sorted()
              .toList();
      return Digest.of(insert.query(), computed);
    }

    List<StreamNode> sources() {
      return operators.stream().filter(OperatorIds::isSource).toList();
    }

    StreamNode operator(String id) {
      return operators.stream()
          .filter(node -> id.equals(node.getTransformationUID()))
          .findAny()
          .orElseThrow();
    }
  }

  /** Gives its operators their ids, and mends them. {@code all} are the job's INSERTs. */
  Wired wire(StreamGraph graph, List<StreamInsert> all, boolean mayRebuild) {
    // Only their order tells two INSERTs with one route apart. An edit could hide that they have
    // changed places, so their ids depend on their whole text.
    boolean sharesRoute = all.stream().anyMatch(other -> shareRoute(other.step(), step));
    String key = Digest.of(origin, targets(step)) + (sharesRoute ? " " + step.fingerprint() : "");
    OperatorIds ids = new OperatorIds(graph, key);
    List<StreamNode> operators = ids.assign(sinks);
    for (Usage.Written target : usage.written()) {
      String history = ": " + HistoryUnions.SOURCE + target.table().name();
      if (usage.reads(target.table())
          && operators.stream().anyMatch(node -> node.getOperatorName().endsWith(history))) {
        throw refusal(
            "%s is this stream's history and its target, so it would read its own results. Copy the older rows to another table, and read that."
                .formatted(target.table()));
      }
    }
    if (mending.expiresState(graph, sinks)) {
      say(
          "The state TTL can make %s wrong. When a key's state has expired, its total starts again from zero, its joins miss rows, and its delete can be lost.");
    }
    boolean byTheClock = mayRebuild && mending.groupsByTheClock(graph, sinks);
    try {
      // A row that waited in a lookup would be missing from a rebuilt table for a moment.
      Mending.Changes changes = mending.apply(graph, sinks, mayRebuild);
      changes.memories().forEach(ids::name);
      return new Wired(this, OperatorIds.PREFIX + key, operators, changes, byTheClock);
    } catch (Refusal refusal) {
      throw refusal(String.valueOf(refusal.getMessage()));
    }
  }

  /**
   * Stands for the query with its views, functions, MySQL tables and time zone. The plan would not
   * do, as that also changes when a target's column is widened.
   */
  private String query() {
    List<Token> query = new ArrayList<>();
    boolean inHint = false;
    for (Token token : typed.tokens()) {
      inHint |= token.is("/*+");
      if (!inHint) {
        query.add(token);
      }
      inHint &= !token.is("*/");
    }
    return Digest.of(
        Step.words(query),
        step.views().stream().map(Step::fingerprint).toList(),
        usage.read().stream().map(TableName::name).sorted().toList(),
        TableMapping.zone(mending.settings()).normalized());
  }

  Refusal refusal(String message) {
    return step.statement().refusal(message);
  }

  /** The text has a %s for the names of the targets. */
  void say(String text) {
    Progress.say(
        step.statement().place() + ": " + text.formatted(String.join(" and ", targets(step))));
  }

  /** Whether two INSERTs read the same sources, and write at least one common target. */
  static boolean shareRoute(Step one, Step other) {
    return !one.equals(other)
        && one.usage().origins().equals(other.usage().origins())
        && !Collections.disjoint(targets(one), targets(other));
  }

  /** These names have no server and no database, so a savepoint also fits a copy of the tables. */
  static Set<String> targets(Step step) {
    Set<String> targets = new TreeSet<>(step.usage().destinations());
    step.usage().written().forEach(table -> targets.add(target(table)));
    return targets;
  }

  /**
   * Adds the 'sink.name', if the script gives one. A default name starts with the arrow, because a
   * step is planned with an empty origin.
   */
  static String target(Usage.Written table) {
    String name = table.commits() == null ? null : table.commits().name();
    return table.table().name() + (name == null || name.startsWith(" -> ") ? "" : " as " + name);
  }
}
