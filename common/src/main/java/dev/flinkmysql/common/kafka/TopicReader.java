package dev.flinkmysql.common.kafka;

import static java.util.Objects.requireNonNull;

import dev.flinkmysql.common.kafka.PartitionFetcher.Fetched;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordEmitter;
import org.apache.flink.connector.base.source.reader.SingleThreadMultiplexSourceReaderBase;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.groups.OperatorIOMetricGroup;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Emits what its {@link PartitionFetcher} has polled, and keeps the offsets for checkpoints. */
final class TopicReader<T>
    extends SingleThreadMultiplexSourceReaderBase<Fetched, T, PartitionSplit, TopicReader.Cursor> {
  private static final Logger LOG = LoggerFactory.getLogger(TopicReader.class);

  /** A gap follows every transaction, and each check of one is a request to Kafka. */
  private static final long MILLIS_BETWEEN_GAP_CHECKS = 1_000;

  /** How far a split has been emitted. */
  static final class Cursor {
    private final PartitionSplit split;
    private final long startedAt = System.currentTimeMillis();
    private volatile long next;

    /** See {@link PartitionSplit}. It is before the start only while a resumed split catches up. */
    private volatile long behindSince;

    private long gapCheckedAt;
    private long earlierEnd;
    private long earlierEndTime;

    private Cursor(PartitionSplit split) {
      this.split = split;
      this.next = split.next();
      // A job that has read nothing has no rows that a tombstone could delete.
      behindSince = next > 0 ? Math.min(split.behindSince(), startedAt) : startedAt;
    }

    /** A gap is an offset without a message. Compaction may have dropped a tombstone there. */
    private void checkGapBefore(Fetched fetched, Subscription subscription, Brokers brokers) {
      ConsumerRecord<byte[], byte[]> record = fetched.record();
      if (record != null && record.key() == null) {
        behindSince = startedAt; // A compacted topic accepts no message without a key.
      } else if (next < (record == null ? fetched.next() : record.offset())
          && System.currentTimeMillis() - gapCheckedAt >= MILLIS_BETWEEN_GAP_CHECKS) {
        behindSince = subscription.requireTombstones(brokers, rest());
        gapCheckedAt = System.currentTimeMillis();
      }
    }

    private PartitionSplit rest() {
      return split.at(split.topicId(), next).since(behindSince);
    }

    /**
     * A reader that has reached an end has read all that Kafka had at the time of that end. A busy
     * reader never reaches the newest end, so an earlier one is kept until it has been passed.
     */
    private synchronized void sawEnd(long end, long time) {
      if (next >= Math.min(end, earlierEnd)) {
        behindSince = Math.max(behindSince, next >= end ? time : earlierEndTime);
        earlierEnd = end;
        earlierEndTime = time;
      }
    }
  }

  private final Subscription subscription;
  private final MessageDecoder<T> decoder;
  private final Brokers brokers;
  private final boolean commits;
  private final Map<TopicPartition, Long> ends;
  private final Map<TopicPartition, Cursor> cursors = new ConcurrentHashMap<>();
  private final List<TopicPartition> dropped = new ArrayList<>();
  private final NavigableMap<Long, Map<TopicPartition, OffsetAndMetadata>> toCommit =
      new TreeMap<>();
  private final AtomicBoolean askingForEnds = new AtomicBoolean();
  private final AtomicBoolean warned = new AtomicBoolean();

  static <T> TopicReader<T> create(
      Subscription subscription, MessageDecoder<T> decoder, SourceReaderContext context) {
    return new TopicReader<>(
        subscription,
        decoder,
        new Brokers(subscription.client()),
        new ConcurrentHashMap<>(),
        context);
  }

  private TopicReader(
      Subscription subscription,
      MessageDecoder<T> decoder,
      Brokers brokers,
      Map<TopicPartition, Long> ends,
      SourceReaderContext context) {
    super(
        () -> new PartitionFetcher(subscription, brokers, ends, context.getIndexOfSubtask()),
        emitter(subscription, brokers, decoder, context.metricGroup().getIOMetricGroup()),
        new Configuration(),
        context);
    this.subscription = subscription;
    this.decoder = decoder;
    this.brokers = brokers;
    this.ends = ends;
    this.commits =
        Boolean.parseBoolean(
            subscription.client().getProperty("commit.offsets.on.checkpoint", "true"));
    context.metricGroup().setPendingRecordsGauge(this::lag);
  }

  private static <T> RecordEmitter<Fetched, T, Cursor> emitter(
      Subscription subscription,
      Brokers brokers,
      MessageDecoder<T> decoder,
      OperatorIOMetricGroup metrics) {
    return (fetched, output, cursor) -> {
      ConsumerRecord<byte[], byte[]> record = fetched.record();
      if (cursor.behindSince < cursor.startedAt) {
        cursor.checkGapBefore(fetched, subscription, brokers);
      }
      if (record == null) {
        metrics.getNumRecordsInCounter().dec(); // The base class has counted it.
      } else {
        metrics.getNumBytesInCounter().inc(Math.max(0, record.serializedValueSize()));
        decoder.decode(record, output);
      }
      cursor.next = fetched.next();
    };
  }

  /** Flink passes restored splits here before it takes a checkpoint or polls. */
  @Override
  public void addSplits(List<PartitionSplit> splits) {
    List<PartitionSplit> kept = new ArrayList<>();
    for (PartitionSplit split : splits) {
      if (subscription.isReplaced(split.topic(), split.topicId())) {
        dropped.add(split.partition());
      } else {
        kept.add(split.at(subscription.adopt(split.topic(), split.topicId()), offset(split)));
      }
    }
    if (!kept.isEmpty()) {
      super.addSplits(kept);
    }
  }

  /** An offset without an id is checked before it gets one, as far as an offset can be. */
  private long offset(PartitionSplit split) {
    TopicPartition partition = split.partition();
    if (split.next() < 0) {
      return brokers.resolve(Map.of(partition, split.next())).getOrDefault(partition, 0L);
    }
    if (!split.topicId().equals(subscription.adopt(split.topic(), split.topicId()))) {
      subscription.requireHeld(
          split, 0, brokers.endOffsets(List.of(partition)).getOrDefault(partition, 0L));
    }
    return split.next();
  }

  @Override
  public InputStatus pollNext(ReaderOutput<T> output) throws Exception {
    // Flink waits for the watermark of each split that it has restored.
    while (!dropped.isEmpty()) {
      TopicPartition partition = dropped.remove(0);
      if (!cursors.containsKey(partition)) {
        output.releaseOutputForSplit(partition.toString());
      }
    }
    InputStatus status = super.pollNext(output);
    if (status != InputStatus.MORE_AVAILABLE) {
      decoder.flush();
    }
    return status;
  }

  @Override
  public List<PartitionSplit> snapshotState(long checkpointId) {
    try {
      decoder.flush();
    } catch (Exception e) {
      ExceptionUtils.rethrow(e);
    }
    askForEnds();
    if (commits && !cursors.isEmpty()) {
      Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
      cursors.forEach((partition, at) -> offsets.put(partition, new OffsetAndMetadata(at.next)));
      toCommit.put(checkpointId, offsets);
    }
    return super.snapshotState(checkpointId);
  }

  /** The group is only for lag tools, so a failed commit is worth one warning and no more. */
  @Override
  @SuppressWarnings("FutureReturnValueIgnored")
  public void notifyCheckpointComplete(long checkpointId) {
    Map<TopicPartition, OffsetAndMetadata> offsets = toCommit.get(checkpointId);
    toCommit.headMap(checkpointId, true).clear();
    if (offsets != null) {
      brokers
          .commit(subscription.group(), offsets)
          .whenComplete(
              (done, failure) -> {
                if (failure != null && !warned.getAndSet(true)) {
                  LOG.warn(
                      "The group {} does not show this job's offsets: {}",
                      subscription.group(),
                      failure.toString());
                }
              });
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void askForEnds() {
    if (!cursors.isEmpty() && !askingForEnds.getAndSet(true)) {
      long time = System.currentTimeMillis();
      Map<TopicPartition, Cursor> asked = Map.copyOf(cursors);
      brokers
          .ends(asked.keySet())
          .whenComplete(
              (now, failure) -> {
                if (failure == null) {
                  ends.putAll(now);
                  now.forEach(
                      (partition, end) -> requireNonNull(asked.get(partition)).sawEnd(end, time));
                }
                askingForEnds.set(false);
              });
    }
  }

  /** Each look also asks Kafka anew, since a reader that is held up polls nothing. */
  private long lag() {
    askForEnds();
    long lag = 0;
    for (Cursor cursor : cursors.values()) {
      long end = Math.min(cursor.split.end(), ends.getOrDefault(cursor.split.partition(), 0L));
      lag += Math.max(0, end - cursor.next);
    }
    return lag;
  }

  @Override
  protected Cursor initializedState(PartitionSplit split) {
    Cursor cursor = new Cursor(split);
    cursors.put(split.partition(), cursor);
    return cursor;
  }

  @Override
  protected PartitionSplit toSplitType(String splitId, Cursor cursor) {
    return cursor.rest();
  }

  /** A split that was read to its end stays, for the last commit. That of a deleted topic goes. */
  @Override
  protected void onSplitFinished(Map<String, Cursor> finished) {
    for (Cursor cursor : finished.values()) {
      if (cursor.next < cursor.split.end()) {
        cursors.remove(cursor.split.partition());
      }
    }
  }

  @Override
  public void close() throws Exception {
    // The brokers first, which ends a check that the fetcher may be waiting for.
    brokers.close();
    decoder.close();
    super.close();
  }
}
