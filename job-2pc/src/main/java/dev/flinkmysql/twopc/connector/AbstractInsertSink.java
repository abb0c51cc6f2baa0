package dev.flinkmysql.twopc.connector;

import static org.apache.flink.configuration.CheckpointingOptions.ENABLE_UNALIGNED;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ParallelismProvider;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsTargetColumnWriting;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.types.RowKind;

/**
 * The target of an INSERT, as Flink's planner sees it. A MySQL table takes appends, and with a key
 * also upserts and deletes. The subclasses are the connectors mysql-2pc and jdbc, which choose the
 * sink that writes the rows.
 */
@Internal
public abstract class AbstractInsertSink
    implements DynamicTableSink, SupportsTargetColumnWriting, Cloneable {
  private final List<Boolean> physical;
  private InsertTarget target;
  private boolean updates;
  private boolean deletesRows;
  private boolean asked;

  protected AbstractInsertSink(MySql mysql, Table table, DynamicTableFactory.Context context) {
    target = InsertTarget.of(mysql, table, context);
    physical =
        context.getCatalogTable().getResolvedSchema().getColumns().stream()
            .map(column -> column.isPhysical())
            .toList();
  }

  protected final InsertTarget target() {
    return target;
  }

  /**
   * Whether the input is a changelog, and not only inserts. Any changelog may need deletes: the
   * planner sends UPDATE_BEFORE if a key can change, and does not tell the sink whether it will.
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
    // Flink counts the computed columns here, although the rows lack them.
    target =
        target.writing(
            Arrays.stream(paths)
                .mapToInt(path -> Collections.frequency(physical.subList(0, path[0]), true)));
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

  /**
   * Whether the change of one key can depend on that of any other, which only a single writer can
   * see: it needs a unique value that the other frees, or the other is its parent row.
   */
  protected final boolean needsOneWriter() {
    if (target.key().isEmpty()) {
      return false;
    }
    return !target.table().furtherKeys(target.keyNames(), Column.names(target.columns())).isEmpty()
        || (updates && target.hasTextKey() && new KeyHash(target).isConstant())
        || (updates && target.mysql().check(target.table()::refersToItself));
  }

  /** Whether the job's graph may differ from that of a savepoint. See {@link PartitionedByKey}. */
  protected boolean hasStableIds() {
    return false;
  }

  /** The sink's parallelism. Where it differs from the input's, Flink shuffles by key. */
  protected final Optional<Integer> writers(Optional<Integer> asked) {
    return needsOneWriter() ? Optional.of(1) : asked;
  }

  /** Partitions a changelog by MySQL's equality of keys, where that differs from Flink's. */
  protected final SinkRuntimeProvider partitioned(ExactlyOnceProvider sink) {
    return needsPartitioning(sink)
        ? new PartitionedByKey(sink, new KeyHash(target), sink.getParallelism(), hasStableIds())
        : sink;
  }

  /** The same for a sink that writes directly. */
  protected final SinkRuntimeProvider partitioned(SinkV2Provider sink) {
    DataStreamSinkProvider end =
        (context, rows) -> rows.sinkTo(sink.createSink()).name(asSummaryString());
    return needsPartitioning(sink)
        ? new PartitionedByKey(end, new KeyHash(target), sink.getParallelism(), hasStableIds())
        : sink;
  }

  private boolean needsPartitioning(ParallelismProvider sink) {
    return updates && target.hasTextKey() && !sink.getParallelism().equals(Optional.of(1));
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
