package dev.flinkmysql.sql.kafka;

import static org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.SCAN_STARTUP_MODE;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_SOURCE_CDC_EVENTS_DUPLICATE;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_SOURCE_IDLE_TIMEOUT;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.kafka.Subscription;
import dev.flinkmysql.common.kafka.TopicSource;
import dev.flinkmysql.sql.usage.Rereadable;
import java.time.Duration;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.connectors.kafka.table.KafkaConnectorOptions.ScanStartupMode;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.kafka.common.TopicPartition;

/**
 * A Kafka table in a rebuild.
 *
 * @param start where the table's startup mode has the source begin
 */
record RereadTopic(
    TopicSource<?> source,
    Subscription subscription,
    Map<TopicPartition, Long> start,
    DynamicTableFactory.Context table)
    implements Rereadable {
  /** How long after its idle timeout a quiet partition may need to get the topic's watermark. */
  private static final Duration TO_BORROW_WATERMARK = Duration.ofSeconds(5);

  private Configuration options() {
    return Configuration.fromMap(table.getCatalogTable().getOptions());
  }

  @Override
  public boolean startsAtTheEnd() {
    ScanStartupMode mode = options().get(SCAN_STARTUP_MODE);
    String reset = options().getString("properties.auto.offset.reset", "").strip();
    return mode == ScanStartupMode.LATEST_OFFSET
        || (mode == ScanStartupMode.GROUP_OFFSETS && reset.equalsIgnoreCase("latest"));
  }

  @Override
  public void prepareRebuild(boolean usesWatermarks) {
    if (startsAtTheEnd()) {
      throw new Refusal(
          "%s starts at the latest offset, so a rebuild would read none of its messages. Give it the 'scan.startup.mode' earliest-offset, timestamp or specific-offsets."
              .formatted(table.getObjectIdentifier().getObjectName()));
    }
    Map<TopicPartition, Long> oldest = subscription.offsets(OffsetsInitializer.earliest());
    // The offsets of a consumer group only say how far the old state had come.
    Map<TopicPartition, Long> first =
        options().get(SCAN_STARTUP_MODE) == ScanStartupMode.GROUP_OFFSETS ? oldest : start;
    first.forEach(
        (partition, offset) -> requireStart(partition, offset, oldest.getOrDefault(partition, 0L)));
    if (!needsOnlyLastOfEachKey()) {
      for (String topic : subscription.compactedTopics()) {
        refuseUnlessSkipped(
            "The topic '%s' is compacted, or the account lacks DESCRIBE_CONFIGS on it. So it may have only the last message of each key, and a rebuild may miss rows."
                .formatted(topic),
            "If only the last message of each key counts, read the topic with upsert-kafka.");
      }
    }
    source.readAgain(
        first,
        new TopicSource.Backlog(
            subscription.offsets(OffsetsInitializer.latest()),
            usesWatermarks ? untilLastWatermark().toMillis() : 0));
  }

  /**
   * Only an offset that the user has named may be the oldest one. Any other start that leads there
   * may have been meant for messages that are gone.
   */
  private void requireStart(TopicPartition partition, long first, long oldest) {
    boolean named =
        options().get(SCAN_STARTUP_MODE) == ScanStartupMode.SPECIFIC_OFFSETS
            && options()
                .getString("scan.startup.specific-offsets", "")
                .matches("(?s).*partition:%s,.*".formatted(partition.partition()));
    if (oldest == 0 || first > oldest || (first == oldest && named)) {
      return;
    }
    refuseUnlessSkipped(
        "Kafka has removed the messages of partition %s of '%s' before offset %s, so a rebuild may miss rows."
            .formatted(partition.partition(), partition.topic(), oldest),
        "Read the older rows as history from a MySQL table, and give the topic a later start: 'specific-offsets' from that offset on, or a 'timestamp' after its oldest message.");
  }

  private boolean needsOnlyLastOfEachKey() {
    return options().get(FactoryUtil.CONNECTOR).equals("upsert-kafka")
        || (table.getPrimaryKeyIndexes().length > 0
            && table.getConfiguration().get(TABLE_EXEC_SOURCE_CDC_EVENTS_DUPLICATE));
  }

  private void refuseUnlessSkipped(String loss, String advice) {
    if (!subscription.skips(loss)) {
      throw new Refusal(
          "%s%n%s%nOr add --%s, which computes the target from the messages that are left."
              .formatted(loss, advice, KafkaOptions.SKIP_MISSING.key()));
    }
  }

  /** A window that the old table has must be closed again before the new table replaces it. */
  private Duration untilLastWatermark() {
    ReadableConfig flink = table.getConfiguration();
    Duration idle =
        options()
            .getOptional(FactoryUtil.SOURCE_IDLE_TIMEOUT)
            .orElse(flink.get(TABLE_EXEC_SOURCE_IDLE_TIMEOUT));
    return flink
        .get(PipelineOptions.AUTO_WATERMARK_INTERVAL)
        .multipliedBy(2)
        .plus(idle.isZero() ? idle : idle.plus(TO_BORROW_WATERMARK));
  }
}
