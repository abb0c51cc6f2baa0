package dev.flinkmysql.common.kafka;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** A topic that exists and that the job may read. */
public final class KafkaTopic {
  private static final int CHECK_MILLIS = 8_000;

  /** Any other value would read aborted messages, or skip those that retention has removed. */
  private static final Map<String, String> FIXED =
      Map.of(
          ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed",
          ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none",
          ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, "false");

  private final String name;
  private final boolean bounded;
  private final Properties properties = new Properties();

  private KafkaTopic(Options options) {
    name = options.get(KafkaOptions.TOPIC);
    bounded = options.get(KafkaOptions.BOUNDED);
    properties.putAll(options.family(KafkaOptions.PROPERTIES));
    properties.put(
        ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, options.get(KafkaOptions.BOOTSTRAP_SERVERS));
    FIXED.forEach(
        (key, value) -> {
          Object given = properties.put(key, value);
          if (given != null && !value.equalsIgnoreCase(given.toString().strip())) {
            throw new Refusal(
                "Remove kafka.properties.%s: the job's guarantees need it to be %s."
                    .formatted(key, value));
          }
        });
  }

  /** Refuses within seconds if the brokers do not answer or do not have the topic. */
  public static KafkaTopic require(Options options) throws InterruptedException {
    KafkaTopic topic = new KafkaTopic(options);
    try {
      topic.describe();
      return topic;
    } catch (ExecutionException | KafkaException e) {
      throw new Refusal(topic.explain(e, options));
    }
  }

  public String name() {
    return name;
  }

  /** The committed messages, from the oldest that the topic still holds. */
  public DataStream<Message> read(StreamExecutionEnvironment env) {
    KafkaSourceBuilder<Message> source =
        KafkaSource.<Message>builder()
            .setProperties(properties)
            .setTopics(name)
            .setStartingOffsets(new FromTheBeginning())
            .setDeserializer(new RawMessages());
    // State holds the offsets to stop at, so a bounded run's must not fit an endless one.
    return env.fromSource(
            bounded
                ? new FinishingSource(source.setBounded(OffsetsInitializer.latest()).build())
                : source.build(),
            WatermarkStrategy.noWatermarks(),
            "Kafka " + name,
            TypeInformation.of(Message.class))
        .uid(bounded ? "kafka-bounded" : "kafka");
  }

  private void describe() throws ExecutionException, InterruptedException {
    Admin admin = Admin.create(properties);
    try {
      admin
          .describeTopics(List.of(name), new DescribeTopicsOptions().timeoutMs(CHECK_MILLIS))
          .allTopicNames()
          .get();
    } finally {
      admin.close(Duration.ZERO);
    }
  }

  private String explain(Throwable failure, Options options) {
    if (failure.getCause() != null) {
      return explain(failure.getCause(), options);
    }
    String brokers = options.get(KafkaOptions.BOOTSTRAP_SERVERS);
    if (failure instanceof UnknownTopicOrPartitionException
        || failure instanceof InvalidTopicException) {
      return "Kafka at %s has no topic '%s'.%nCheck kafka.topic, or create the topic."
          .formatted(brokers, name);
    }
    String cause =
        failure instanceof TimeoutException
            ? "no answer in " + CHECK_MILLIS / 1000 + " s"
            : options.mask(failure.getClass().getSimpleName() + ": " + failure.getMessage());
    return "Cannot read Kafka at %s: %s.%nCheck kafka.bootstrap-servers, and any SASL and TLS settings in kafka.properties.*."
        .formatted(brokers, cause);
  }

  /**
   * Flink's own {@code earliest()} also jumps ahead in silence when a restored offset is no longer
   * in the topic. With this one the task fails instead.
   */
  private static final class FromTheBeginning implements OffsetsInitializer {
    private static final long serialVersionUID = 1L;

    @Override
    public Map<TopicPartition, Long> getPartitionOffsets(
        Collection<TopicPartition> partitions, PartitionOffsetsRetriever retriever) {
      return OffsetsInitializer.earliest().getPartitionOffsets(partitions, retriever);
    }

    @Override
    @SuppressWarnings("deprecation") // Flink's interface names the type.
    public org.apache.kafka.clients.consumer.OffsetResetStrategy getAutoOffsetResetStrategy() {
      return org.apache.kafka.clients.consumer.OffsetResetStrategy.NONE;
    }
  }

  private static final class RawMessages implements KafkaRecordDeserializationSchema<Message> {
    private static final long serialVersionUID = 1L;

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Message> out) {
      out.collect(new Message(record.topic(), record.partition(), record.offset(), record.value()));
    }

    @Override
    public TypeInformation<Message> getProducedType() {
      return TypeInformation.of(Message.class);
    }
  }
}
