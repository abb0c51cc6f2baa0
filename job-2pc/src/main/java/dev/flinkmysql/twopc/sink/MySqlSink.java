package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.Message;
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
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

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
  private static final long serialVersionUID = 1L;

  private final Plan plan;
  private final RowMapping<T> mapping;
  private final @Nullable SerializableFunction<T, Message> origin;

  MySqlSink(Plan plan, RowMapping<T> mapping, @Nullable SerializableFunction<T, Message> origin) {
    this.plan = plan;
    this.mapping = mapping;
    this.origin = origin;
  }

  /**
   * Begins a sink that appends.
   *
   * @param name stays the same from run to run, and differs from that of every other sink in the
   *     target's database
   */
  public static <T> SinkBuilder<T> builder(String name, Target target, RowMapping<T> mapping) {
    return new SinkBuilder<>(name, target, mapping);
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
    return restoreWriter(context, List.of());
  }

  @Override
  public StatefulSinkWriter<T, WriterState> restoreWriter(
      WriterInitContext context, Collection<WriterState> states) throws IOException {
    return switch (plan.protocol()) {
      case XA -> new XaWriter<>(this, context, states);
      case WRITE_AHEAD -> new WriteAheadWriter<>(this, context, states);
    };
  }

  @Override
  public Committer<Committable> createCommitter(CommitterInitContext context) throws IOException {
    return new MySqlCommitter(plan, context);
  }

  @Override
  public SimpleVersionedSerializer<WriterState> getWriterStateSerializer() {
    return new WriterState.Serializer();
  }

  @Override
  public SimpleVersionedSerializer<Committable> getCommittableSerializer() {
    return new Committable.Serializer();
  }

  Plan plan() {
    return plan;
  }

  RowMapping<T> mapping() {
    return mapping;
  }

  @Nullable SerializableFunction<T, Message> origin() {
    return origin;
  }
}
