package dev.flinkmysql.sql.tables;

import static org.apache.flink.configuration.CheckpointingOptions.CHECKPOINTING_INTERVAL;
import static org.apache.flink.table.factories.FactoryUtil.SINK_PARALLELISM;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.sql.script.PartitionClause;
import dev.flinkmysql.sql.usage.Usage;
import dev.flinkmysql.twopc.connector.AbstractInsertSink;
import dev.flinkmysql.twopc.connector.ExactlyOnceProvider;
import dev.flinkmysql.twopc.connector.InsertTarget;
import dev.flinkmysql.twopc.connector.MySql2pcFactory;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableFactory.Context;

/** Chooses among the three ways to write a MySQL table: overwrite, exactly once, or directly. */
@Internal
public final class JdbcInsertSink extends AbstractInsertSink
    implements SupportsOverwrite, SupportsPartitioning {
  public static final ConfigOption<DeliveryGuarantee> DELIVERY_GUARANTEE =
      ConfigOptions.key("sink.delivery-guarantee")
          .enumType(DeliveryGuarantee.class)
          .defaultValue(DeliveryGuarantee.EXACTLY_ONCE);

  /** The runner sets this for an INSERT that must not leave a part of its rows behind. */
  public static final ConfigOption<Boolean> ONE_TRANSACTION =
      ConfigOptions.key("$internal.sql.one-transaction").booleanType().defaultValue(false);

  /** A local file that tells the runner, after a kill, that the INSERT may have committed rows. */
  public static final ConfigOption<String> COMMIT_MARKER =
      ConfigOptions.key("$internal.sql.commit-marker").stringType().defaultValue("");

  private final ReadableConfig flink;
  private final ReadableConfig options;
  private final Usage usage;
  private final List<String> partitionKeys;
  private boolean overwrite;

  public JdbcInsertSink(
      MySql mysql,
      Table table,
      DynamicTableFactory.Context context,
      ReadableConfig options,
      Usage usage) {
    super(mysql, table, context);
    this.flink = context.getConfiguration();
    this.options = options;
    this.usage = usage;
    this.partitionKeys = context.getCatalogTable().getPartitionKeys();
  }

  /** A PARTITION clause arrives as {@link PartitionClause#OPTION} instead. */
  @Override
  public void applyStaticPartition(Map<String, String> partition) {}

  @Override
  public void applyOverwrite(boolean overwrite) {
    this.overwrite = overwrite;
    if (overwrite) {
      usage.noteOverwrite(target().table().name());
    }
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    if (overwrite) {
      return overwriting(context);
    }
    checkDeletes(flink);
    Optional<Integer> writers = writers(options.getOptional(SINK_PARALLELISM));
    // The runner gives checkpoints to every unbounded INSERT, and to no bounded one.
    boolean stream =
        !context.isBounded()
            && !flink.getOptional(CHECKPOINTING_INTERVAL).orElse(Duration.ZERO).isZero();
    if (stream && options.get(DELIVERY_GUARANTEE) == DeliveryGuarantee.EXACTLY_ONCE) {
      return partitioned(exactlyOnce(writers));
    }
    DirectSink sink =
        DirectSink.of(target(), stream, updates() || needsOneWriter(), options, flink);
    return partitioned(
        SinkV2Provider.of(sink, (sink.oneTransaction() ? Optional.of(1) : writers).orElse(null)));
  }

  /** The runner gives each operator an id. */
  @Override
  protected boolean hasStableIds() {
    return true;
  }

  private ExactlyOnceProvider exactlyOnce(Optional<Integer> writers) {
    InsertTarget target = target();
    Table table = target.table();
    if (!table.engine().equalsIgnoreCase("InnoDB")) {
      throw new Refusal(
          "Exactly once needs an InnoDB table, and %s is %s. Write to one, or set '%s' = 'at-least-once'."
              .formatted(table.name(), table.engine(), DELIVERY_GUARANTEE.key()));
    }
    String given = options.get(MySql2pcFactory.SINK_NAME);
    return new ExactlyOnceProvider(
        target, updates(), () -> usage.nameSink(target, given), writers, /* inScript= */ true);
  }

  /** In streaming mode, {@code flink stop --drain} could end the input of half a result. */
  private SinkRuntimeProvider overwriting(Context context) {
    InsertTarget target = target();
    target
        .mysql()
        .check(
            connection -> {
              Replacement.require(connection, target.table(), target.columns());
              return true;
            });
    SliceChoice choice = SliceChoice.of(target, partitionKeys, options.get(PartitionClause.OPTION));
    // This comes last, because a statement that batch mode has refused is tried as a stream.
    if (!context.isBounded()) {
      throw new Refusal(
          "INSERT OVERWRITE runs in batch mode, on bounded tables. For a stream, write INSERT INTO.");
    }
    return Overwrite.provider(target, choice);
  }
}
