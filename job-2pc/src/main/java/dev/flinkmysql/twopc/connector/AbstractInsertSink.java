package dev.flinkmysql.twopc.connector;

import static org.apache.flink.configuration.CheckpointingOptions.ENABLE_UNALIGNED;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.write.ChangeWriter;
import java.util.Arrays;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsTargetColumnWriting;
import org.apache.flink.types.RowKind;

/**
 * What the planner sees of a MySQL table that is written: it takes appends, and with a key also
 * upserts and deletes. A subclass says how the rows get there.
 */
@Internal
public abstract class AbstractInsertSink
    implements DynamicTableSink, SupportsTargetColumnWriting, Cloneable {
  private InsertTarget target;
  private boolean updates;
  private boolean deletesRows;
  private boolean asked;

  protected AbstractInsertSink(InsertTarget target) {
    this.target = target;
  }

  protected final InsertTarget target() {
    return target;
  }

  /**
   * Whether the input is a changelog, and not only inserts. Any changelog may take a row back: the
   * planner does not tell whether it sends UPDATE_BEFORE, as it does for a key that can change.
   */
  protected final boolean updates() {
    return updates;
  }

  /**
   * Flink asks several times. It leaves out UPDATE_BEFORE only once it has found that the query's
   * key is the table's. Asking for UPDATE_BEFORE ourselves would switch off the operator that puts
   * a shuffled changelog back in order.
   */
  @Override
  public final ChangelogMode getChangelogMode(ChangelogMode input) {
    // Later, the planner also asks what the table would do with every kind of change.
    boolean hypothetical = asked && input.equals(ChangelogMode.all());
    asked = true;
    if (hypothetical || input.containsOnly(RowKind.INSERT)) {
      return target.key().isEmpty() ? ChangelogMode.insertOnly() : ChangelogMode.upsert(false);
    }
    if (target.key().isEmpty()) {
      throw new Refusal(
          "This query updates its results, so %s needs a PRIMARY KEY, in MySQL and in Flink."
              .formatted(target.table().name()));
    }
    updates = true;
    deletesRows |= input.contains(RowKind.DELETE);
    return ChangelogMode.upsert(false);
  }

  /** The columns that an INSERT leaves out keep their defaults, where Flink would send NULL. */
  @Override
  public final boolean applyTargetColumns(int[][] paths) {
    target = target.writing(Arrays.stream(paths).mapToInt(path -> path[0]));
    if (!target.written().containsAll(target.key())) {
      throw new Refusal(
          "The INSERT must list the PRIMARY KEY %s of %s, or the table must declare none."
              .formatted(target.keyNames(), target.table().name()));
    }
    return true;
  }

  /** Refuses a changelog with deletes that could not be applied. */
  protected final void checkDeletes(ReadableConfig flink) {
    if (!updates) {
      return;
    }
    if (flink.get(ENABLE_UNALIGNED)) {
      throw new Refusal(
          "An unaligned checkpoint can fall between the two halves of an update, and the row of %s would be deleted. Set %s to false."
              .formatted(target.table().name(), ENABLE_UNALIGNED.key()));
    }
    // A plain GROUP BY never deletes, and its account need not be able to.
    if (deletesRows) {
      target
          .mysql()
          .check(
              connection -> {
                Privilege.require(connection, target.table(), Privilege.DELETE);
                return true;
              });
    }
  }

  /** Whether one row must give way before another can be stored, which only one writer can see. */
  protected final boolean needsOneWriter() {
    return !target.key().isEmpty()
        && ((updates && target.hasTextKey())
            || new ChangeWriter(target.table(), target.columns(), target.keyNames())
                .needsOneWriter());
  }

  /** The sink's parallelism. Where it differs from the input's, Flink shuffles by key. */
  protected final Optional<Integer> writers(Optional<Integer> asked) {
    return needsOneWriter() ? Optional.of(1) : asked;
  }

  @Override
  public final DynamicTableSink copy() {
    try {
      return (DynamicTableSink) clone();
    } catch (CloneNotSupportedException e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public final String asSummaryString() {
    return "MySQL " + target.table().name();
  }
}
