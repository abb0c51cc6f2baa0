package dev.flinkmysql.common.kafka;

import static java.util.stream.Collectors.toMap;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.TopicSource.Decoding;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** A topic that exists and that the job may read. */
public final class KafkaTopic {
  /** Any other value would read aborted messages, or skip those that retention has removed. */
  private static final Map<String, String> FIXED =
      Map.of(
          ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed",
          ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none",
          ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, "false");

  private final String name;
  private final boolean bounded;
  private final OffsetsInitializer start;
  private final Subscription subscription;

  /** What {@link #firstPositions} has returned. A read from any other positions is a resume. */
  private @Nullable TopicPositions first;

  private KafkaTopic(Options options, String reader) {
    name = options.get(KafkaOptions.TOPIC);
    bounded = options.get(KafkaOptions.BOUNDED);
    start = StartOption.parse(options.get(KafkaOptions.START));
    Map<String, String> client = new HashMap<>(options.family(KafkaOptions.PROPERTIES));
    client.put(
        ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, options.get(KafkaOptions.BOOTSTRAP_SERVERS));
    FIXED.forEach(
        (key, value) -> {
          String given = client.put(key, value);
          if (given != null && !value.equalsIgnoreCase(given.strip())) {
            throw new Refusal(
                "Remove kafka.properties.%s: the job's guarantees need it to be %s."
                    .formatted(key, value));
          }
        });
    subscription =
        new Subscription(client, List.of(name), null, Subscription.groupFor(reader), options);
  }

  /** Refuses within seconds if the brokers do not answer or do not have the topic. */
  public static KafkaTopic require(Options options) {
    return require(options, options.get(KafkaOptions.TOPIC));
  }

  /**
   * {@code reader} names the default consumer group, so that two jobs on one topic do not share it.
   */
  public static KafkaTopic require(Options options, String reader) {
    return new KafkaTopic(options, reader);
  }

  public String name() {
    return name;
  }

  /** Kafka's id for the topic. The job stops rather than emit a message of another. */
  public String id() {
    return subscription.id(name);
  }

  /** Whether {@code kafka.new-topic} names this topic's id. */
  @Internal
  public boolean isDeclaredNew() {
    return subscription.isDeclaredNew(name);
  }

  /** Whether Kafka may drop the topic's tombstones. */
  @Internal
  public boolean mayBeCompacted() {
    return subscription.ask(brokers -> brokers.tombstoneMillis(name)).isPresent();
  }

  /** The offsets at which a first run would begin now, by {@code kafka.start}. */
  @Internal
  public TopicPositions firstPositions() {
    first = new TopicPositions(id(), byNumber(subscription.offsets(start)));
    return first;
  }

  /** By partition, the offset that the next message will get. */
  @Internal
  public Map<Integer, Long> endOffsets() {
    return byNumber(subscription.offsets(OffsetsInitializer.latest()));
  }

  /**
   * Where to go on from stored positions. If Kafka does not hold them, this refuses, unless {@code
   * kafka.new-topic} or {@code kafka.skip-missing} allows others.
   */
  @Internal
  public TopicPositions resume(TopicPositions stored) {
    return new TopicPositions(id(), subscription.ask(brokers -> resumeOffsets(brokers, stored)));
  }

  private Map<Integer, Long> resumeOffsets(Brokers brokers, TopicPositions stored) {
    Map<TopicPartition, Long> next =
        new HashMap<>(brokers.beginningOffsets(subscription.partitions()));
    if (!subscription.isReplaced(name, stored.topicId())) {
      subscription.adopt(name, stored.topicId());
      Map<TopicPartition, Long> ends = brokers.endOffsets(subscription.partitions());
      next.replaceAll(
          (partition, beginning) -> {
            long offset = stored.next().getOrDefault(partition.partition(), 0L);
            PartitionSplit split =
                new PartitionSplit(partition, stored.topicId(), offset, PartitionSplit.ENDLESS);
            return subscription.requireHeld(split, beginning, ends.getOrDefault(partition, 0L));
          });
    }
    return byNumber(next);
  }

  /**
   * The committed messages, from where Flink's state says, or else from {@code kafka.start}.
   *
   * <p>The stream has no watermarks. For event time, use {@link #read(StreamExecutionEnvironment,
   * MessageDecoder, TypeInformation, WatermarkStrategy, BadMessageHandler)}. Do not assign
   * watermarks after this source: it reads a backlog partition by partition, so one partition would
   * make the messages of the others late.
   */
  public DataStream<Message> read(StreamExecutionEnvironment env) {
    return read(env, firstPositions());
  }

  /** The committed messages, from where Flink's state says, or else from these positions. */
  public DataStream<Message> read(StreamExecutionEnvironment env, TopicPositions positions) {
    Decoding<Message> asSent =
        new Decoding<>(
            (record, out) -> out.accept(RecordDecoder.message(record)),
            (message, neverRejected) -> {},
            WatermarkStrategy.noWatermarks());
    return read(env, positions, asSent, TypeInformation.of(Message.class));
  }

  /**
   * The committed messages as your own records, from where Flink's state says, or else from {@code
   * kafka.start}.
   *
   * <p>Each partition has its own watermark, and the stream's watermark is the lowest of them. A
   * message that is rejected or skipped does not move it. With {@code withIdleness}, a quiet
   * partition follows the watermark of the others, as long as Kafka confirms that it has no unread
   * message. The stream is idle only while the whole topic is quiet. Pass such a stream through
   * {@link #drainable}.
   *
   * @param watermarks without a timestamp assigner, it gets Kafka's timestamp of each message
   * @param badMessages takes what the decoder rejects: {@code DeadLetterWriter.require(mysql,
   *     name)}
   */
  public <T> SingleOutputStreamOperator<T> read(
      StreamExecutionEnvironment env,
      MessageDecoder<T> decoder,
      TypeInformation<T> type,
      WatermarkStrategy<T> watermarks,
      BadMessageHandler badMessages) {
    RecordDecoder<T> records =
        (record, out) -> decode(decoder, RecordDecoder.message(record)).ifPresent(out);
    return read(env, firstPositions(), new Decoding<>(records, badMessages, watermarks), type);
  }

  /**
   * The same stream, but {@code flink stop --drain} closes its windows even if all its partitions
   * are idle. Without this, Flink drops the last watermark, and the open windows are never written.
   */
  public static <T> SingleOutputStreamOperator<T> drainable(DataStream<T> stream) {
    return stream.transform("Drain", stream.getType(), new DrainWatermark<>());
  }

  private <T> SingleOutputStreamOperator<T> read(
      StreamExecutionEnvironment env,
      TopicPositions positions,
      Decoding<T> decoding,
      TypeInformation<T> type) {
    TopicSource<T> source =
        new TopicSource<>(
            subscription,
            topic -> positions.topicId(),
            positions.next().entrySet().stream()
                .collect(toMap(at -> new TopicPartition(name, at.getKey()), Map.Entry::getValue)),
            bounded ? subscription.offsets(OffsetsInitializer.latest()) : null,
            !positions.equals(first),
            decoding);
    // State holds the offsets to stop at, so a bounded run's must not fit an endless one.
    return source.addTo(env, "Kafka " + name, type).uid(bounded ? "kafka-bounded" : "kafka");
  }

  private static <T> Optional<T> decode(MessageDecoder<T> decoder, Message message)
      throws BadRecord {
    try {
      return Optional.ofNullable(decoder.decode(message));
    } catch (RuntimeException e) {
      throw new FlinkRuntimeException(
          "The decoder failed at %s. To make such a message a dead letter, throw BadRecord."
              .formatted(message.place()),
          e);
    }
  }

  private static Map<Integer, Long> byNumber(Map<TopicPartition, Long> offsets) {
    return offsets.entrySet().stream()
        .collect(toMap(entry -> entry.getKey().partition(), Map.Entry::getValue));
  }
}
