package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Progress;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * Writes each record to MySQL exactly once. Writers prepare rows at a checkpoint's barrier, and
 * only the committers make them visible, once that checkpoint is complete.
 *
 * <pre>{@code
 * Target target = Target.require(mysql, "orders", List.of("id", "amount"));
 * MySqlSink.builder("orders", target, (Order o) -> new Object[] {o.id(), o.amount()})
 *     .attachTo(orders);
 * }</pre>
 */
public final class MySqlSink<T>
    implements Sink<T>, SupportsWriterState<T, WriterState>, SupportsCommitter<Committable> {
  private static final long serialVersionUID = 2L;

  private final SinkPlan plan;
  private final RecordFormat<T> format;

  MySqlSink(SinkPlan plan, RecordFormat<T> format) {
    this.plan = plan;
    this.format = format;
  }

  /**
   * Begins a sink that appends, by write-ahead.
   *
   * @param name stays the same from run to run, and differs from that of every other sink in the
   *     target's database
   */
  public static <T> SinkBuilder<T> builder(String name, Target target, RowMapping<T> mapping) {
    return new SinkBuilder<>(name, target, mapping);
  }

  /**
   * Forgets all that MySQL has recorded of this sink, so that it starts as a new one: what it has
   * committed, its positions, its uncommitted rows and its dead letters. The target's rows stay,
   * and the next run writes its whole input again, so you usually empty the table too.
   *
   * <p>This is refused while the sink runs. A job that restores an earlier checkpoint or savepoint
   * afterwards stops, and writes nothing. So call it on request, and not at every start. The
   * account needs SELECT and DELETE on {@code dead_letters}.
   *
   * @param name as given to {@link #builder}
   */
  public static void forget(String name, Target target) {
    new SinkHistory(target.mysql(), target.table().name().database(), name).forget(true);
    Progress.say(
        "Sink '%s' starts as a new one. The rows in %s stay."
            .formatted(name, target.table().name()));
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
    return restoreWriter(context, List.of());
  }

  @Override
  public StatefulSinkWriter<T, WriterState> restoreWriter(
      WriterInitContext context, Collection<WriterState> states) throws IOException {
    return new MySqlWriter<>(plan, format, context, states);
  }

  @Override
  public Committer<Committable> createCommitter(CommitterInitContext context) {
    if (plan.destination().messages() != null) {
      plan.destination().messages().open(context.metricGroup());
    }
    return new MySqlCommitter(plan, context);
  }

  @Override
  public SimpleVersionedSerializer<WriterState> getWriterStateSerializer() {
    return StoredForms.WRITER_STATE;
  }

  @Override
  public SimpleVersionedSerializer<Committable> getCommittableSerializer() {
    return StoredForms.COMMITTABLE;
  }
}
