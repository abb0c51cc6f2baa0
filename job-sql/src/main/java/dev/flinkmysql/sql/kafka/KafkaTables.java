package dev.flinkmysql.sql.kafka;

import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.DELIVERY_GUARANTEE;
import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.PROPS_GROUP_ID;
import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.SCAN_BOUNDED_MODE;
import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.SCAN_STARTUP_MODE;
import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.SCAN_TOPIC_PARTITION_DISCOVERY;
import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.TOPIC;
import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.TOPIC_PATTERN;
import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.TRANSACTIONAL_ID_PREFIX;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.SinkChecks;
import dev.flinkmysql.common.kafka.Subscription;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.sql.formats.Format;
import dev.flinkmysql.sql.usage.Usage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.ScanBoundedMode;
import org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.ScanStartupMode;
import org.apache.flink.streaming.connectors.kafka.table.KafkaDynamicSource;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.jspecify.annotations.Nullable;

/** Makes the source of every Kafka table, and checks the options of its sink. */
@Internal
public final class KafkaTables {
  private static final String CLIENT_PREFIX = "properties.";

  private final Options job;
  private final boolean fresh;

  /**
   * @param job the command line, which may allow a stream to go on after a gap or a new topic
   * @param fresh whether to start over, and so to ignore the offsets of a table's own group
   */
  public KafkaTables(Options job, boolean fresh) {
    this.job = job;
    this.fresh = fresh;
  }

  public static boolean serves(String connector) {
    return Set.of("kafka", "upsert-kafka").contains(connector);
  }

  /** Asks for the home of dead letters only once the statement's sinks are known. */
  public DynamicTableSource source(
      Context context, Usage usage, Supplier<@Nullable MySql> homeOfDeadLetters) {
    Map<String, String> options = new HashMap<>(context.getCatalogTable().getOptions());
    String group =
        options.getOrDefault(
            PROPS_GROUP_ID.key(),
            Subscription.groupFor("sql " + context.getObjectIdentifier().getObjectName()));
    // The stock connector's default start needs a group. Ours then starts at the beginning.
    Map<String, String> withGroup = stockOptions(options);
    if (Configuration.fromMap(options).get(SCAN_BOUNDED_MODE) != ScanBoundedMode.GROUP_OFFSETS) {
      withGroup.put(PROPS_GROUP_ID.key(), group);
      if (fresh) {
        options.remove(PROPS_GROUP_ID.key());
      }
    }
    DynamicTableSource stock =
        FactoryUtil.createDynamicTableSource(
            null,
            context.getObjectIdentifier(),
            context.getCatalogTable().copy(withGroup),
            context.getEnrichmentOptions(),
            context.getConfiguration(),
            context.getClassLoader(),
            context.isTemporary());
    return new KafkaScan(
        (KafkaDynamicSource) stock,
        context,
        () -> subscribe(options, group, usage),
        usage,
        homeOfDeadLetters,
        new ArrayList<>());
  }

  /** The options with which the stock connector can write this table. */
  public static Map<String, String> sinkOptions(Context context) {
    Map<String, String> options = stockOptions(context.getCatalogTable().getOptions());
    options.replaceAll((key, value) -> Subscription.unshaded(value));
    Configuration table = Configuration.fromMap(options);
    String prefix = table.get(TRANSACTIONAL_ID_PREFIX);
    Duration checkpointInterval =
        context
            .getConfiguration()
            .getOptional(CheckpointingOptions.CHECKPOINTING_INTERVAL)
            .orElse(Duration.ZERO);
    try (var unused = TemporaryClassLoaderContext.of(context.getClassLoader())) {
      SinkChecks.requireWritable(client(options), topics(table));
      if (table.get(DELIVERY_GUARANTEE) == DeliveryGuarantee.EXACTLY_ONCE && prefix != null) {
        options.put(
            CLIENT_PREFIX + SinkChecks.TIMEOUT,
            SinkChecks.transactionTimeout(client(options), prefix, checkpointInterval));
      }
    }
    return options;
  }

  /** The stock connector refuses an option that it does not know. */
  private static Map<String, String> stockOptions(Map<String, String> tableOptions) {
    Map<String, String> options = Format.stockOptions(tableOptions);
    options.remove(RowCheck.MAX_AHEAD.key());
    return options;
  }

  private static Map<String, String> client(Map<String, String> options) {
    return ConfigurationUtils.getPrefixedKeyValuePairs(
        CLIENT_PREFIX, Configuration.fromMap(options));
  }

  private static List<String> topics(Configuration table) {
    return table.getOptional(TOPIC).orElse(List.of()).stream().map(String::strip).toList();
  }

  private Subscription subscribe(Map<String, String> options, String group, Usage usage) {
    Map<String, String> client = new HashMap<>(client(options));
    Configuration table = Configuration.fromMap(options);
    table
        .getOptional(SCAN_TOPIC_PARTITION_DISCOVERY)
        .ifPresent(time -> client.put(Subscription.DISCOVERY, Long.toString(time.toMillis())));
    Subscription subscription =
        new Subscription(
            client,
            topics(table),
            table.getOptional(TOPIC_PATTERN).map(Pattern::compile).orElse(null),
            group,
            job);
    // upsert-kafka has no such option, and always starts at the beginning.
    if ("kafka".equals(options.get(FactoryUtil.CONNECTOR.key()))
        && table.get(SCAN_STARTUP_MODE) == ScanStartupMode.GROUP_OFFSETS
        && subscription.hasGroupOffsets()) {
      usage.noteGroupOffsets();
    }
    return subscription;
  }
}
