package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.Refusal;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamFilter;
import org.apache.flink.table.data.RowData;

/**
 * Makes an operator's inputs send the old row of each update, where the planner has left it out.
 *
 * <p>The planner assumes that a join's new result replaces the old one. But the new row may have no
 * result, because it fails the condition. And an outer join counts it as one more match. The plan
 * stays as it is, and with it every operator's id and state.
 */
final class UpdateBefore {
  private static final String FLAG = "generateUpdateBefore";

  /** An inner join on equal columns alone, for which the planner's assumption holds. */
  private static final Pattern PLAIN_JOIN =
      Pattern.compile("joinType=\\[InnerJoin], where=\\[(\\(+[\\w$]+ = [\\w$]+\\)+( AND )?)+]");

  private UpdateBefore() {}

  static boolean isNeededBy(Operator operator) {
    return operator.is("Join", "MultiJoin") && !PLAIN_JOIN.matcher(operator.description()).find();
  }

  static void sendTo(Operator operator, Plan plan) {
    operator.inputs().forEach(input -> sendFrom(input, plan));
  }

  private static void sendFrom(Operator operator, Plan plan) {
    Optional<Object> updates = operator.function().filter(f -> PrivateField.exists(f, FLAG));
    if (updates.isPresent()) {
      PrivateField.set(updates.get(), FLAG, true);
    } else if (operator.is("DropUpdateBefore")) {
      operator
          .node()
          .setOperatorFactory(SimpleOperatorFactory.of(new StreamFilter<RowData>(row -> true)));
    } else if (operator.is("TableSourceScan")) {
      List<String> changes = plan.changes(operator);
      if (changes.contains("UA") && !changes.contains("UB")) {
        throw new Refusal(
            "This join or lookup needs the old row of each update, and Flink has planned it without. Write the result to a MySQL table.");
      }
    } else if (!operator.isKeyed() || operator.is("Join", "MultiJoin", "LookupMemory")) {
      sendTo(operator, plan);
    }
  }
}
