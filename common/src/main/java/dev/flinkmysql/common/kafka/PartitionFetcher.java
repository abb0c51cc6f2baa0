package dev.flinkmysql.common.kafka;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.connector.base.source.reader.RecordsBySplits;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.splitreader.SplitReader;
import org.apache.flink.connector.base.source.reader.splitreader.SplitsChange;
import org.apache.flink.util.InstantiationUtil;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** Polls Kafka for one reader, on a thread of its own, and hands on only what it has checked. */
final class PartitionFetcher implements SplitReader<PartitionFetcher.Fetched, PartitionSplit> {
  /** The reader emits watermarks only when a poll has returned, so an empty poll is short. */
  private static final Duration POLL = Duration.ofMillis(250);

  /** Brokers before 3.1 fetch by name, so the topic ids are also checked at this interval. */
  private static final long CHECK_NANOS = Duration.ofSeconds(5).toNanos();

  /**
   * A record, and the offset to read after it.
   *
   * @param record null if only the offset moves, over transaction markers and aborted messages. If
   *     the offset stayed before those, their removal by retention would look like a loss.
   */
  record Fetched(@Nullable ConsumerRecord<byte[], byte[]> record, long next) {}

  private final Subscription subscription;
  private final Brokers brokers;
  private final Map<TopicPartition, Long> ends;
  private final PollLimit limit = new PollLimit();
  private final AtomicBoolean metadataChanged = new AtomicBoolean();
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Map<TopicPartition, PartitionSplit> splits = new HashMap<>();
  private long checkedAt = System.nanoTime();

  /**
   * @param ends is told where each partition ends
   */
  PartitionFetcher(
      Subscription subscription, Brokers brokers, Map<TopicPartition, Long> ends, int subtask) {
    this.subscription = subscription;
    this.brokers = brokers;
    this.ends = ends;
    Properties settings = settings(subscription);
    String prefix = settings.getProperty("client.id.prefix");
    if (prefix != null) {
      settings.put(ConsumerConfig.CLIENT_ID_CONFIG, prefix + "-" + subtask);
    }
    // The consumer fetches by topic id, and takes up a new id in silence. It learns ids only from
    // metadata, so the topics need a check only after new metadata.
    Runnable onMetadata = () -> metadataChanged.set(true);
    consumer =
        new KafkaConsumer<>(
            settings,
            limit.new Counting(new ByteArrayDeserializer(), onMetadata),
            limit.new Counting(valueDeserializer(settings), onMetadata));
  }

  /** The consumer has no group and never resets an offset, so only its owner says where to read. */
  static Properties settings(Subscription subscription) {
    Properties settings = subscription.client();
    settings.remove(ConsumerConfig.GROUP_ID_CONFIG);
    settings.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, "false");
    settings.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
    settings.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, "false");
    settings.putIfAbsent(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    settings.putIfAbsent(ConsumerConfig.FETCH_MAX_BYTES_CONFIG, 2 * PollLimit.MAX_BYTES);
    settings.putIfAbsent(ConsumerConfig.MAX_POLL_RECORDS_CONFIG, PollLimit.MAX_RECORDS);
    return settings;
  }

  @SuppressWarnings("unchecked") // A deserializer that the user names must give bytes too.
  static Deserializer<byte[]> valueDeserializer(Properties settings) {
    Object name =
        settings.getOrDefault(
            ConsumerConfig.VALUE_DESERIALIZER_CLASS_CONFIG, ByteArrayDeserializer.class);
    Class<?> type =
        (Class<?>) ConfigDef.parseType("value.deserializer", name, ConfigDef.Type.CLASS);
    Deserializer<byte[]> values = (Deserializer<byte[]>) InstantiationUtil.instantiate(type);
    values.configure(Utils.propsToMap(settings), false);
    return values;
  }

  @Override
  public RecordsWithSplitIds<Fetched> fetch() {
    RecordsBySplits.Builder<Fetched> batch = new RecordsBySplits.Builder<>();
    ConsumerRecords<byte[], byte[]> records = ConsumerRecords.empty();
    OffsetOutOfRangeException outOfRange = null;
    try {
      if (!splits.isEmpty() && splits.values().stream().noneMatch(PartitionFetcher::isRead)) {
        limit.reset();
        records = consumer.poll(POLL);
      }
    } catch (OffsetOutOfRangeException e) {
      outOfRange = e;
    } catch (TopicAuthorizationException e) {
      throw Brokers.denied(String.join("', '", e.unauthorizedTopics()));
    } catch (SaslAuthenticationException e) {
      throw Brokers.loginRefused(e);
    } catch (WakeupException e) {
      return batch.build();
    }

    // The check follows the poll: if a topic's id is unchanged now, all fetched records are its
    // own.
    Set<String> deleted = Set.of();
    if (metadataChanged.getAndSet(false)
        || outOfRange != null
        || (!records.isEmpty() && System.nanoTime() - checkedAt > CHECK_NANOS)) {
      deleted = subscription.requireUnchanged(brokers, splits.values());
      checkedAt = System.nanoTime();
    }
    if (outOfRange != null && deleted.isEmpty()) {
      seekPastLostMessages(outOfRange, batch);
    }

    for (PartitionSplit split : List.copyOf(splits.values())) {
      if (isRead(take(split, records, batch)) || deleted.contains(split.topic())) {
        batch.addFinishedSplit(split.splitId());
        splits.remove(split.partition());
        consumer.assign(splits.keySet());
      }
    }
    return batch.build();
  }

  private static boolean isRead(PartitionSplit split) {
    return split.next() >= split.end();
  }

  /** Adds the split's share of a poll to the batch, and returns what is left of the split. */
  private PartitionSplit take(
      PartitionSplit split,
      ConsumerRecords<byte[], byte[]> records,
      RecordsBySplits.Builder<Fetched> batch) {
    TopicPartition partition = split.partition();
    String splitId = split.splitId();
    long next = split.next();
    for (ConsumerRecord<byte[], byte[]> record : records.records(partition)) {
      if (record.offset() < split.end()) {
        next = record.offset() + 1;
        batch.add(splitId, new Fetched(record, next));
      }
    }
    OffsetAndMetadata position = records.nextOffsets().get(partition);
    if (position != null) {
      // The consumer's lag leaves out open transactions, so it must not lower a known end.
      consumer
          .currentLag(partition)
          .ifPresent(lag -> ends.merge(partition, position.offset() + lag, Math::max));
      if (position.offset() > next) {
        next = Math.min(position.offset(), split.end());
        batch.add(splitId, new Fetched(null, next));
      }
    }
    PartitionSplit rest = split.at(split.topicId(), next);
    splits.put(partition, rest);
    return rest;
  }

  private void seekPastLostMessages(
      OffsetOutOfRangeException failure, RecordsBySplits.Builder<Fetched> batch) {
    Map<TopicPartition, Long> beginnings = brokers.beginningOffsets(failure.partitions());
    Map<TopicPartition, Long> valid = new HashMap<>(brokers.endOffsets(failure.partitions()));
    if (failure instanceof LogTruncationException truncation) {
      truncation.divergentOffsets().forEach((p, offset) -> valid.put(p, offset.offset()));
    }
    for (TopicPartition partition : failure.partitions()) {
      PartitionSplit split = Objects.requireNonNull(splits.get(partition));
      long next =
          subscription.requireHeld(
              split, beginnings.getOrDefault(partition, 0L), valid.getOrDefault(partition, 0L));
      consumer.seek(partition, next);
      splits.put(partition, split.at(split.topicId(), next));
      batch.add(split.splitId(), new Fetched(null, next));
    }
  }

  @Override
  public void handleSplitsChanges(SplitsChange<PartitionSplit> added) {
    added.splits().forEach(split -> splits.put(split.partition(), split));
    consumer.assign(splits.keySet());
    added.splits().forEach(split -> consumer.seek(split.partition(), split.next()));
    metadataChanged.set(true);
  }

  @Override
  public void pauseOrResumeSplits(
      Collection<PartitionSplit> toPause, Collection<PartitionSplit> toResume) {
    consumer.resume(stillRead(toResume));
    consumer.pause(stillRead(toPause));
  }

  private List<TopicPartition> stillRead(Collection<PartitionSplit> some) {
    return some.stream().map(PartitionSplit::partition).filter(splits::containsKey).toList();
  }

  @Override
  public void wakeUp() {
    consumer.wakeup();
  }

  @Override
  public void close() {
    consumer.close(CloseOptions.timeout(Duration.ofSeconds(1)));
  }
}
