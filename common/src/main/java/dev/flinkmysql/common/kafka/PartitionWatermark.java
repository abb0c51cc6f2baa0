package dev.flinkmysql.common.kafka;

import dev.flinkmysql.common.kafka.TopicWatermark.Phase;
import dev.flinkmysql.common.kafka.TopicWatermark.Status;
import java.util.function.LongSupplier;
import org.apache.flink.api.common.eventtime.TimestampAssigner;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkGeneratorSupplier;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.eventtime.WatermarksWithIdleness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.clock.RelativeClock;
import org.apache.flink.util.clock.SystemClock;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Applies a {@link WatermarkStrategy} to one partition.
 *
 * <p>Flink can do that too, but its {@code withIdleness} stops waiting for a partition from which
 * no record has come for some time. When several such partitions get messages, the first that is
 * read makes the messages of the others late. So here such a partition is only <em>quiet</em>, and
 * Flink still waits for it. It borrows the topic's watermark, once Kafka has confirmed that the
 * partition was read to its end some time after that watermark was reached. Whatever is sent to the
 * partition after that is newer than the watermark, if the input is in order.
 *
 * <p>For example, the topic reaches the watermark W at noon. One second later, Kafka still has no
 * unread message in the quiet partition. So that partition emits W too.
 */
final class PartitionWatermark<T> implements WatermarkOutput, WatermarkGeneratorSupplier.Context {
  private static final long NOT_QUIET = Long.MAX_VALUE;

  /** A producer's batches for different partitions do not reach Kafka at the same moment. */
  private static final long PRODUCER_GRACE_MILLIS = 1_000;

  /** A watermark that the partition gets if it still has no unread message at {@code dueAt}. */
  private record Loan(long watermark, long dueAt) {}

  private final String splitId;
  private final MetricGroup metrics;
  private final LongSupplier readToEndAt;
  private final TimestampAssigner<T> timestamps;
  private final WatermarkGenerator<T> generator;

  private volatile long value = Long.MIN_VALUE;
  private long emitted = Long.MIN_VALUE;
  private Status topic = Status.FIRST;
  private @Nullable Loan loan;

  private boolean hasNewRecord;
  private volatile long lastRecordAt = System.currentTimeMillis();

  /** When the strategy called the partition idle. */
  private long quietSince = NOT_QUIET;

  /** A strategy does not tell its idle timeout, so it is measured from a record to markIdle. */
  private long timeoutMillis = Long.MAX_VALUE;

  /** When the topic was last known to be quiet as a whole. */
  private long topicQuietAt;

  /** Whether Flink was told that the partition is idle. */
  private boolean idle;

  @SuppressWarnings("NullAway.Init") // It is set before each call of the generator.
  private WatermarkOutput output;

  /**
   * @param readToEndAt gives the last time at which Kafka had no unread message, or 0 if it has one
   */
  PartitionWatermark(
      PartitionSplit split,
      WatermarkStrategy<T> strategy,
      MetricGroup metrics,
      LongSupplier readToEndAt) {
    this.splitId = split.splitId();
    this.metrics = metrics;
    this.readToEndAt = readToEndAt;
    timestamps = strategy.createTimestampAssigner(() -> metrics);
    generator = strategy.createWatermarkGenerator(this);
    if (!(generator instanceof WatermarksWithIdleness<?>)) {
      showWhetherItHoldsTheWatermark(split.partition());
    }
  }

  private void showWhetherItHoldsTheWatermark(TopicPartition partition) {
    MetricGroup group =
        metrics
            .addGroup("topic", partition.topic())
            .addGroup("partition", Integer.toString(partition.partition()));
    group.gauge("partitionWatermark", () -> value);
    group.gauge("quietMillis", () -> Math.max(0, readToEndAt.getAsLong() - lastRecordAt));
  }

  void emit(T record, long kafkaTimestamp, SourceOutput<T> partition) {
    output = partition;
    hasNewRecord = true;
    markActive();
    long timestamp = timestamps.extractTimestamp(record, kafkaTimestamp);
    partition.collect(record, timestamp);
    generator.onEvent(record, timestamp, this);
  }

  /** Emits the strategy's periodic watermark, or a borrowed one. */
  void emitPeriodic(ReaderOutput<T> reader, Status status, long now) {
    output = reader.createOutputForSplit(splitId);
    topic = status;
    if (hasNewRecord) {
      hasNewRecord = false;
      lastRecordAt = now;
    }
    if (topic.quiet()) {
      topicQuietAt = now;
    }
    generator.onPeriodicEmit(this);
    if (isQuiet()) {
      borrow(now);
    }
    emitUnlessHeld();
  }

  private void borrow(long now) {
    if (loan != null && readToEndAt.getAsLong() >= loan.dueAt()) {
      value = Math.max(value, loan.watermark());
      loan = null;
    } else if (loan == null && topic.watermark() > value) {
      // A pause of the whole topic says nothing about one partition, so the timeout begins anew.
      long timeoutEnd = topic.quiet() ? 0 : topicQuietAt + timeoutMillis;
      loan = new Loan(topic.watermark(), Math.max(now + PRODUCER_GRACE_MILLIS, timeoutEnd));
    }
  }

  private void emitUnlessHeld() {
    if (value > emitted && topic.phase() == Phase.BUSY) {
      emitted = value;
      output.emitWatermark(new Watermark(emitted));
    }
  }

  /** The partition's watermark, even if it is still kept back. */
  long value() {
    return value;
  }

  boolean isQuiet() {
    return quietSince != NOT_QUIET;
  }

  boolean wantsToBorrow() {
    return isQuiet() && loan == null;
  }

  /** Whether the partition is quiet and read to its end, and has emitted this watermark. */
  boolean isSettledAt(long watermark) {
    return readToEndAt.getAsLong() >= quietSince && emitted >= watermark;
  }

  void setIdle(boolean wanted) {
    if (wanted && !idle) {
      output.markIdle();
    } else if (idle && !wanted) {
      output.markActive();
    }
    idle = wanted;
  }

  @Override
  public RelativeClock getInputActivityClock() {
    return SystemClock.getInstance();
  }

  @Override
  public MetricGroup getMetricGroup() {
    return metrics;
  }

  @Override
  public void emitWatermark(Watermark watermark) {
    markActive();
    value = Math.max(value, watermark.getTimestamp());
    emitUnlessHeld();
  }

  @Override
  public void markIdle() {
    quietSince = Math.min(quietSince, System.currentTimeMillis());
    timeoutMillis = Math.min(timeoutMillis, quietSince - lastRecordAt);
  }

  @Override
  public void markActive() {
    quietSince = NOT_QUIET;
    loan = null;
    setIdle(false);
  }
}
