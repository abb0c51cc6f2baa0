package dev.flinkmysql.common.kafka;

import static java.util.Objects.requireNonNull;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.kafka.PartitionFetcher.Fetched;
import dev.flinkmysql.common.kafka.TopicSource.Backlog;
import dev.flinkmysql.common.kafka.TopicSource.Decoding;
import dev.flinkmysql.common.state.CatchUp;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.source.reader.RecordEmitter;
import org.apache.flink.connector.base.source.reader.SingleThreadMultiplexSourceReaderBase;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.groups.OperatorIOMetricGroup;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Emits what its {@link PartitionFetcher} has polled, and keeps the offsets for checkpoints. */
final class TopicReader<T>
    extends SingleThreadMultiplexSourceReaderBase<
        Fetched, T, PartitionSplit, TopicReader.Cursor<T>> {
  private static final Logger LOG = LoggerFactory.getLogger(TopicReader.class);

  /** Every Kafka transaction leaves a gap in the offsets, and each check of a gap is a request. */
  private static final long MILLIS_BETWEEN_GAP_CHECKS = 1_000;

  private static final long MILLIS_BETWEEN_IDLE_CHECKS = 500;

  /** How far a split has been emitted. */
  static final class Cursor<T> {
    private final PartitionSplit split;
    private final PartitionWatermark<T> watermark;
    private final long startedAt = System.currentTimeMillis();
    private volatile long next;

    /** See {@link PartitionSplit}. It is before the start only while a resumed split catches up. */
    private volatile long behindSince;

    /** The last time at which Kafka had no message that was not emitted yet. */
    private volatile long readToEndAt;

    private long gapCheckedAt;
    private long earlierEnd;
    private long earlierEndTime;

    private Cursor(PartitionSplit split, TopicReader<T> reader) {
      this.split = split;
      this.watermark =
          new PartitionWatermark<>(
              split,
              reader.decoding.watermarks(),
              reader.context.metricGroup(),
              () -> reader.readToEndAt(this));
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
      if (next >= end) {
        readToEndAt = time;
      }
      if (next >= Math.min(end, earlierEnd)) {
        behindSince = Math.max(behindSince, next >= end ? time : earlierEndTime);
        earlierEnd = end;
        earlierEndTime = time;
      }
    }
  }

  private final Subscription subscription;
  private final Decoding<T> decoding;
  private final ReaderWatermarks<T> watermarks;
  private final Brokers brokers;
  private final boolean commits;
  private final Map<TopicPartition, Long> ends;
  private final Map<TopicPartition, Cursor<T>> cursors = new ConcurrentHashMap<>();
  private final List<TopicPartition> dropped = new ArrayList<>();
  private final NavigableMap<Long, Map<TopicPartition, OffsetAndMetadata>> toCommit =
      new TreeMap<>();
  private final AtomicBoolean askingForEnds = new AtomicBoolean();
  private final AtomicBoolean warned = new AtomicBoolean();
  private final CompletableFuture<Void> allAssigned = new CompletableFuture<>();
  private @Nullable Backlog backlog;
  private long caughtUpAt;
  private boolean hasSharedMemory;
  private volatile long idleCheckedAt;

  /** The reader and its fetcher share {@code brokers}, and the partitions' known {@code ends}. */
  TopicReader(
      Subscription subscription,
      Decoding<T> decoding,
      long watermarkMillis,
      @Nullable Backlog backlog,
      Brokers brokers,
      Map<TopicPartition, Long> ends,
      SourceReaderContext context) {
    super(
        () -> new PartitionFetcher(subscription, brokers, ends, context.getIndexOfSubtask()),
        emitter(subscription, brokers, decoding, context.metricGroup().getIOMetricGroup()),
        new Configuration(),
        context);
    this.subscription = subscription;
    this.decoding = decoding;
    this.watermarks = new ReaderWatermarks<>(context, watermarkMillis, this::unfinishedPartitions);
    this.backlog = backlog;
    this.brokers = brokers;
    this.ends = ends;
    this.commits =
        Boolean.parseBoolean(
            subscription.client().getProperty("commit.offsets.on.checkpoint", "true"));
    context.metricGroup().setPendingRecordsGauge(this::lag);
  }

  private static <T> RecordEmitter<Fetched, T, Cursor<T>> emitter(
      Subscription subscription,
      Brokers brokers,
      Decoding<T> decoding,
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
        try {
          decoding
              .decoder()
              .decode(record, value -> cursor.watermark.emit(value, record.timestamp(), output));
        } catch (BadRecord bad) {
          decoding.badMessages().reject(RecordDecoder.message(record), bad.reason());
        }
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
        if (!split.memory().isEmpty()) {
          decoding.decoder().restore(split.memory());
        }
        kept.add(split.at(subscription.adopt(split.topic(), split.topicId()), offset(split)));
      }
    }
    if (!kept.isEmpty()) {
      super.addSplits(kept);
    }
  }

  /**
   * Returns the offset at which to read the split. If it was stored without a topic id, the only
   * sign of another topic is that the partition ends before that offset.
   */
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
  public void handleSourceEvents(SourceEvent event) {
    if (event instanceof PartitionAssigner.AllAssigned) {
      allAssigned.complete(null);
    } else if (event instanceof PartitionAssigner.SharedMemory shared) {
      decoding.decoder().restore(shared.memory());
    } else if (event instanceof TopicWatermark.Status status) {
      watermarks.hear(status);
    }
  }

  private void shareMemoryOnce() {
    String memory = hasSharedMemory ? "" : decoding.decoder().memory();
    if (!memory.isEmpty()) {
      hasSharedMemory = true;
      context.sendSourceEventToCoordinator(new PartitionAssigner.SharedMemory(memory));
    }
  }

  @Override
  public void notifyNoMoreSplits() {
    super.notifyNoMoreSplits();
    allAssigned.complete(null);
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return allAssigned.isDone() ? super.isAvailable() : allAssigned;
  }

  @Override
  public InputStatus pollNext(ReaderOutput<T> output) throws Exception {
    shareMemoryOnce();
    // The reader waits for all its partitions, or its watermark could pass a later one's messages.
    if (!allAssigned.isDone()) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    // Flink waits for the watermark of each split that it has restored.
    while (!dropped.isEmpty()) {
      TopicPartition partition = dropped.remove(0);
      if (!cursors.containsKey(partition)) {
        output.releaseOutputForSplit(partition.toString());
      }
    }
    InputStatus status = super.pollNext(output);
    if (status != InputStatus.MORE_AVAILABLE) {
      decoding.badMessages().flush();
    }
    if (status == InputStatus.END_OF_INPUT) {
      // Flink would drop an idle reader's last watermark, which closes the last windows.
      output.markActive();
    } else if (cursors.isEmpty()) {
      watermarks.emitWithoutPartitions(output);
    } else {
      watermarks.emitPeriodic(output);
    }
    if (backlog != null && (status == InputStatus.END_OF_INPUT || hasEmitted(backlog))) {
      backlog = null;
      context.sendSourceEventToCoordinator(new CatchUp.Done());
    }
    return status;
  }

  /** Flink polls a reader without partitions only once, so that reader does not wait. */
  private boolean hasEmitted(Backlog goal) {
    for (Cursor<T> cursor : cursors.values()) {
      long end = goal.ends().getOrDefault(cursor.split.partition(), 0L);
      if (cursor.next < Math.min(end, cursor.split.end())) {
        return false;
      }
    }
    long now = System.currentTimeMillis();
    caughtUpAt = caughtUpAt == 0 ? now : caughtUpAt;
    return cursors.isEmpty() || now - caughtUpAt >= goal.settleMillis();
  }

  private List<PartitionWatermark<T>> unfinishedPartitions() {
    return cursors.values().stream()
        .filter(cursor -> cursor.next < cursor.split.end())
        .map(cursor -> cursor.watermark)
        .toList();
  }

  /** Returns 0 if the partition has more to read, or if the watermark will not wait for more. */
  private long readToEndAt(Cursor<T> cursor) {
    askForEndsNowAndThen();
    TopicPartition partition = cursor.split.partition();
    boolean waits =
        cursor.split.end() == PartitionSplit.ENDLESS && cursor.equals(cursors.get(partition));
    return waits && cursor.next >= ends.getOrDefault(partition, 0L) ? cursor.readToEndAt : 0;
  }

  @Override
  public void pauseOrResumeSplits(Collection<String> toPause, Collection<String> toResume) {
    watermarks.reportBeforePause();
    super.pauseOrResumeSplits(toPause, toResume);
  }

  @Override
  public List<PartitionSplit> snapshotState(long checkpointId) {
    decoding.badMessages().flush();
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

  private void askForEndsNowAndThen() {
    long now = System.currentTimeMillis();
    if (Math.abs(now - idleCheckedAt) >= MILLIS_BETWEEN_IDLE_CHECKS) {
      idleCheckedAt = now;
      askForEnds();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void askForEnds() {
    if (!cursors.isEmpty() && !askingForEnds.getAndSet(true)) {
      long time = System.currentTimeMillis();
      Map<TopicPartition, Cursor<T>> asked = Map.copyOf(cursors);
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

  /** Each call also asks Kafka for the ends, because a reader under back pressure does not poll. */
  private long lag() {
    askForEnds();
    long lag = 0;
    for (Cursor<T> cursor : cursors.values()) {
      long end = Math.min(cursor.split.end(), ends.getOrDefault(cursor.split.partition(), 0L));
      lag += Math.max(0, end - cursor.next);
    }
    return lag;
  }

  @Override
  protected Cursor<T> initializedState(PartitionSplit split) {
    Cursor<T> cursor = new Cursor<>(split, this);
    cursors.put(split.partition(), cursor);
    return cursor;
  }

  @Override
  protected PartitionSplit toSplitType(String splitId, Cursor<T> cursor) {
    return cursor.rest().with(decoding.decoder().memory());
  }

  /** Keeps the cursor of a split that was read to its end, for the last commit of its offset. */
  @Override
  protected void onSplitFinished(Map<String, Cursor<T>> finished) {
    for (Cursor<T> cursor : finished.values()) {
      if (cursor.next < cursor.split.end()) {
        cursors.remove(cursor.split.partition());
      }
    }
  }

  @Override
  public void close() throws Exception {
    // Closing the brokers first ends any request that the fetcher is waiting for.
    brokers.close();
    decoding.badMessages().close();
    super.close();
  }
}
