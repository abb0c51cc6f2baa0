package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.Refusal;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.async.AsyncWaitOperatorFactory;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Gives each lookup on a changelog its {@link LookupMemory}, and decides how that tells one input
 * row from another.
 *
 * <p>If the row still has its key, the key does that. But the planner drops every column that the
 * query does not use, so two orders of one customer may reach the lookup as equal rows, although
 * they were joined with different cities. The row is then known by the columns that it had before
 * that projection.
 */
record Lookups(Map<ObjectIdentifier, ResolvedSchema> sources, Duration timeToLive) {
  private static final Pattern UPSERT_KEY = Pattern.compile("upsertKey=\\[\\[([\\d, ]+)]]\\)$");

  /**
   * After a Top-N, the key does not count. When two rows swap places, the new row of one comes
   * before its own retraction, and would be replaced by the wrong change.
   */
  static boolean hasKey(Operator lookup) {
    return key(lookup).length > 0
        && lookup.upstream().noneMatch(step -> step.is("Rank", "SortLimit", "Limit"));
  }

  private static int[] key(Operator lookup) {
    return UPSERT_KEY
        .matcher(lookup.description())
        .results()
        .flatMap(key -> Arrays.stream(key.group(1).split(", ")))
        .mapToInt(Integer::parseInt)
        .toArray();
  }

  /** Returns the operator that it has added. */
  StreamNode remember(Operator lookup, Failures failures) {
    if (!(lookup.factory() instanceof AsyncWaitOperatorFactory)) {
      throw refusal("its connector looks up one row at a time");
    }
    RowType input = lookup.inputTypes().get(0);
    boolean keyed = hasKey(lookup);
    Operator first = keyed ? lookup : firstAfterOrigin(lookup);
    RowOrigin.Identity identity =
        keyed ? new RowOrigin.Identity(input, key(lookup)) : identityOfRows(first.inputs().get(0));
    boolean inherited = !keyed && first.isChained() && first.inputs().get(0).is(Mending.MEMORY);
    if (!inherited && !first.equals(lookup)) {
      first.wrap(operator -> new RowOrigin.Identifying(operator, identity));
    }
    MendedLookup.install(
        lookup,
        failures,
        true,
        !inherited && first.equals(lookup)
            ? identity::of
            : row -> RowOrigin.ofThisThread().identity);

    RowType joined = lookup.outputType();
    int[] lookedUp = IntStream.range(input.getFieldCount(), joined.getFieldCount()).toArray();
    LookupMemory memory =
        new LookupMemory(joined, keyed, new RowOrigin.Identity(joined, lookedUp), timeToLive);
    // Without a key, only one subtask can keep the two halves of each update in their order.
    KeySelector<RowData, Integer> subtask = keyed ? LookupMemory::hashOfIdentity : answer -> 0;
    return lookup.append(
        SimpleOperatorFactory.of(memory),
        Mending.MEMORY,
        identity.toString(),
        LookupMemory.answerType(joined),
        subtask);
  }

  /** The first operator of the chain of projections and filters that ends in the lookup. */
  private static Operator firstAfterOrigin(Operator lookup) {
    Operator first = lookup;
    while (first.isChained() && keepsIdentity(first.inputs().get(0))) {
      first = first.inputs().get(0);
    }
    Operator origin = first.inputs().get(0);
    if (first.inputs().size() > 1 || origin.kind().endsWith("Join")) {
      throw refusal(
          "its rows come from a join or a union, and have no key. Put the lookup before that step");
    }
    if (keepsIdentity(origin)) {
      throw refusal("its rows have no key, and operator chaining is off. Turn it on");
    }
    return first;
  }

  /** A table's row is known by its key, or else by all columns but those of its METADATA. */
  RowOrigin.Identity identityOfRows(Operator origin) {
    RowType whole = origin.outputType();
    List<String> columns = whole.getFieldNames();
    List<String> identifying =
        sources.entrySet().stream()
            .filter(source -> origin.scans(source.getKey()))
            .map(source -> identifyingColumns(source.getValue()))
            .filter(columns::containsAll)
            .findFirst()
            .orElse(columns);
    return new RowOrigin.Identity(whole, identifying.stream().mapToInt(columns::indexOf).toArray());
  }

  private static List<String> identifyingColumns(ResolvedSchema table) {
    return table
        .getPrimaryKey()
        .map(UniqueConstraint::getColumns)
        .orElse(DataType.getFieldNames(table.toPhysicalRowDataType()));
  }

  /** These emit the rows for one input row at once, and the same rows for its retraction. */
  private static boolean keepsIdentity(Operator step) {
    return step.is(
        "Calc", "Correlate", "DropUpdateBefore", "MiniBatchAssigner", "WatermarkAssigner");
  }

  private static Refusal refusal(String why) {
    return new Refusal(
        "A lookup on a changelog must take back the rows that it has emitted. This one cannot, because %s.%n%s"
            .formatted(why, Mending.IF_NOTHING_CHANGES));
  }
}
