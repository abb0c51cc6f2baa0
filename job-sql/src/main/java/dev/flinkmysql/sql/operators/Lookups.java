package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.Refusal;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.async.AsyncWaitOperatorFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * Gives each lookup on a changelog its {@link LookupMemory}, and decides how that tells one input
 * row from another.
 *
 * <p>If the row still has its key, the key does that. But the planner drops every column that the
 * query does not use, so two orders of one customer may reach the lookup as equal rows, although
 * they were joined with different cities. The row is then known by what it was before that.
 *
 * @param metadataColumns the names of columns that a row and its retraction need not share
 */
record Lookups(Set<String> metadataColumns, Duration timeToLive) {
  private static final String MEMORY = "LookupMemory";
  private static final Pattern UPSERT_KEY = Pattern.compile("upsertKey=\\[\\[([\\d, ]+)]]\\)$");

  /** A Top-N has two keys, the row's and the rank's, and its changes are in order by only one. */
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
    MendedLookup.install(
        lookup,
        failures,
        true,
        keyed ? new RowOrigin.Identity(input, key(lookup))::of : byOrigin(lookup));

    RowType joined = lookup.outputType();
    int[] lookedUp = IntStream.range(input.getFieldCount(), joined.getFieldCount()).toArray();
    LookupMemory memory =
        new LookupMemory(joined, keyed, new RowOrigin.Identity(joined, lookedUp), timeToLive);
    // Without a key, only one subtask can keep the two halves of each update in their order.
    KeySelector<RowData, Integer> subtask = keyed ? LookupMemory::hashOfIdentity : answer -> 0;
    return lookup.append(
        SimpleOperatorFactory.of(memory), MEMORY, LookupMemory.answerType(joined), subtask);
  }

  private MendedLookup.Identifier byOrigin(Operator lookup) {
    Operator first = lookup;
    while (first.isChained() && keepsIdentity(first.inputs().get(0))) {
      first = first.inputs().get(0);
    }
    if (first.inputs().stream().anyMatch(i -> keepsIdentity(i) || i.kind().endsWith("Join"))) {
      throw refusal(
          "its rows come from a join or a union, and have no key. Put the lookup before that step");
    }
    RowType whole = first.inputTypes().get(0);
    RowOrigin.Identity identity =
        new RowOrigin.Identity(
            whole,
            IntStream.range(0, whole.getFieldCount())
                .filter(i -> !metadataColumns.contains(whole.getFieldNames().get(i)))
                .toArray());
    if (!first.isChained() || !first.inputs().get(0).is(MEMORY)) {
      if (first.equals(lookup)) {
        return identity::of;
      }
      first.wrap(operator -> new RowOrigin.Identifying(operator, identity));
    }
    return row -> RowOrigin.ofThisThread().identity;
  }

  /** These emit the rows for one input row at once, and the same rows for its retraction. */
  private static boolean keepsIdentity(Operator step) {
    return step.is("Calc", "Correlate", "MiniBatchAssigner", "WatermarkAssigner");
  }

  private static Refusal refusal(String why) {
    return new Refusal(
        "A lookup on a changelog must take back the rows that it has emitted. This one cannot, because %s.%n%s"
            .formatted(why, Mending.IF_NOTHING_CHANGES));
  }
}
