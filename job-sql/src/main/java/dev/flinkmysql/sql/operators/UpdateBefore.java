package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.Refusal;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamFilter;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.table.data.RowData;

/**
 * Makes an operator's inputs send the old row of each update (UPDATE_BEFORE), where the planner has
 * left it out.
 *
 * <p>The planner assumes that a join's new result replaces the old one. But the new row may have no
 * result, because it fails the condition. And an outer join counts it as one more match. The plan
 * stays as it is, and with it every operator's id and state.
 *
 * @param rememberRows adds {@link OldRows} to a source
 */
record UpdateBefore(Plan plan, Consumer<Operator> rememberRows) {
  private static final String FLAG = "generateUpdateBefore";

  private static final Pattern PLAIN_JOIN =
      Pattern.compile("\\[InnerJoin], where=\\[(\\(+[\\w$]+ = [\\w$]+\\)+( AND )?)+]");

  /** The planner's assumption holds only for an inner join on equal columns. */
  static boolean isNeededBy(Operator operator) {
    return operator.is("Join", "MultiJoin") && !PLAIN_JOIN.matcher(operator.description()).find();
  }

  /** Returns whether the planner had left it out anywhere. */
  boolean sendTo(Operator operator) {
    boolean changed = false;
    // A source may feed both sides of a join. Once OldRows stands behind it, it is no longer an
    // input, and so is not changed a second time.
    for (Operator input : operator.inputs()) {
      if (operator.inputs().contains(input) && sendFrom(input)) {
        changed = true;
        // There, the old row would erase the version that it belongs to.
        if (input.feeds("TemporalJoin") && !operator.feeds("TemporalJoin")) {
          throw new Refusal(
              "This statement reads one table both FOR SYSTEM_TIME AS OF and in a join that needs the old row of each update. Declare the table twice, with two names.");
        }
      }
    }
    return changed;
  }

  private boolean sendFrom(Operator operator) {
    // An aggregate, a Top-N or a deduplication has the old row in its state.
    Optional<Object> updates = operator.function().filter(f -> PrivateField.exists(f, FLAG));
    if (updates.isPresent()) {
      boolean sent = (Boolean) PrivateField.of(updates.get(), FLAG);
      PrivateField.set(updates.get(), FLAG, true);
      return !sent;
    }
    // A source of change events sends it, and this filter would take it out.
    if (operator.is("DropUpdateBefore")) {
      StreamFilter<RowData> keepAll = new StreamFilter<>(row -> true);
      operator.node().setOperatorFactory(SimpleOperatorFactory.of(keepAll));
      return true;
    }
    List<String> changes = operator.is("TableSourceScan") ? plan.changes(operator) : List.of();
    if (changes.contains("UA") && !changes.contains("UB")) {
      rememberRows.accept(operator);
      return true;
    }
    // These pass on what their own inputs send.
    return (!operator.isKeyed() || operator.is("Join", "MultiJoin")) && sendTo(operator);
  }

  /** Leaves an empty list in a join's state, which tells it from the state of earlier versions. */
  static final class Marking extends Wrapper {
    private static final long serialVersionUID = 1L;

    Marking(StreamOperator<RowData> join) {
      super(join);
    }

    @Override
    public void open() throws Exception {
      super.open();
      stock
          .getOperatorStateBackend()
          .getListState(new ListStateDescriptor<>(Mending.JOIN_MARK, Types.BOOLEAN));
    }
  }
}
