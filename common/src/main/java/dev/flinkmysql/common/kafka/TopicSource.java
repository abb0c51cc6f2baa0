package dev.flinkmysql.common.kafka;

import dev.flinkmysql.common.state.CatchUp;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.WatermarkAlignmentParams;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Reads a {@link Subscription}. It stands in for the stock {@code KafkaSource}, and opens its
 * state, because that source has no place for a topic's id, no offset for a partition from which it
 * has read nothing, and never finishes a bounded read after a restore.
 *
 * <p>The first offsets are fixed before the job is submitted, so that a restart before the first
 * checkpoint does not move "latest".
 */
@Internal
public final class TopicSource<T> implements Source<T, PartitionSplit, Assignments> {
  private static final long serialVersionUID = 1L;

  /** How each reader makes records and watermarks from messages. */
  public record Decoding<T>(
      RecordDecoder<T> decoder, BadMessageHandler badMessages, WatermarkStrategy<T> watermarks)
      implements Serializable {}

  /**
   * What the readers emit before the job's first checkpoint.
   *
   * @param settleMillis how much longer they wait, so that their watermarks come first too
   */
  public record Backlog(Map<TopicPartition, Long> ends, long settleMillis)
      implements Serializable {}

  private final Subscription subscription;
  private List<PartitionSplit> first;
  private final boolean bounded;
  private final Decoding<T> decoding;
  private long watermarkMillis;
  private @Nullable Backlog backlog;

  /**
   * @param start where a run without state begins. A partition that is not named begins at 0.
   * @param end where it ends, or null for never
   * @param resumes whether the start is where an earlier run has stopped
   */
  public TopicSource(
      Subscription subscription,
      Map<TopicPartition, Long> start,
      @Nullable Map<TopicPartition, Long> end,
      boolean resumes,
      Decoding<T> decoding) {
    this(subscription, subscription::id, start, end, resumes, decoding);
  }

  /** For a start that was stored earlier. {@code ids} gives the id that each topic had then. */
  TopicSource(
      Subscription subscription,
      UnaryOperator<String> ids,
      Map<TopicPartition, Long> start,
      @Nullable Map<TopicPartition, Long> end,
      boolean resumes,
      Decoding<T> decoding) {
    this.subscription = subscription;
    this.bounded = end != null;
    this.decoding = decoding;
    this.first =
        subscription.partitions().stream()
            .map(
                partition ->
                    new PartitionSplit(
                        partition,
                        ids.apply(partition.topic()),
                        start.getOrDefault(partition, 0L),
                        end == null ? PartitionSplit.ENDLESS : end.getOrDefault(partition, 0L)))
            .map(split -> resumes ? split : split.since(PartitionSplit.NOT_STARTED))
            .toList();
  }

  /** Adds the source to the job. Flink aligns the watermarks, but the readers generate them. */
  public DataStreamSource<T> addTo(
      StreamExecutionEnvironment env, String name, TypeInformation<T> type) {
    watermarkMillis = env.getConfig().getAutoWatermarkInterval();
    WatermarkStrategy<T> forFlink = WatermarkStrategy.noWatermarks();
    WatermarkAlignmentParams alignment = decoding.watermarks().getAlignmentParameters();
    if (alignment.isEnabled()) {
      forFlink =
          forFlink.withWatermarkAlignment(
              alignment.getWatermarkGroup(),
              Duration.ofMillis(alignment.getMaxAllowedWatermarkDrift()),
              Duration.ofMillis(alignment.getUpdateInterval()));
    }
    return env.fromSource(this, forFlink, name, type);
  }

  /**
   * Gives the source another start, and has it {@link CatchUp}. Call it before the job is
   * submitted.
   */
  public void readAgain(Map<TopicPartition, Long> start, Backlog backlog) {
    this.backlog = backlog;
    first =
        first.stream()
            .map(split -> split.at(split.topicId(), start.getOrDefault(split.partition(), 0L)))
            .map(split -> split.since(PartitionSplit.NOT_STARTED))
            .toList();
  }

  /** Whether a run without state begins at these offsets, in each partition that they name. */
  public boolean startsAt(TopicPositions positions) {
    return first.stream()
        .allMatch(
            split ->
                split.next()
                    == positions.next().getOrDefault(split.partition().partition(), split.next()));
  }

  @Override
  public Boundedness getBoundedness() {
    return bounded ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<T, PartitionSplit> createReader(SourceReaderContext context)
      throws Exception {
    decoding.badMessages().open(context.metricGroup());
    decoding.decoder().open(context);
    Brokers brokers = new Brokers(subscription.client());
    return new TopicReader<>(
        subscription,
        decoding,
        watermarkMillis,
        backlog,
        brokers,
        new ConcurrentHashMap<>(),
        context);
  }

  @Override
  public SplitEnumerator<PartitionSplit, Assignments> createEnumerator(
      SplitEnumeratorContext<PartitionSplit> context) {
    return restoreEnumerator(context, new Assignments(List.of(), List.of()));
  }

  @Override
  public SplitEnumerator<PartitionSplit, Assignments> restoreEnumerator(
      SplitEnumeratorContext<PartitionSplit> context, Assignments state) {
    boolean isNew = state.given().isEmpty() && state.waiting().isEmpty();
    return new PartitionAssigner(
        subscription,
        first,
        bounded,
        isNew ? new Assignments(List.of(), first) : state,
        new CatchUp(isNew && backlog != null, context.currentParallelism()),
        context);
  }

  @Override
  public SimpleVersionedSerializer<PartitionSplit> getSplitSerializer() {
    return new PartitionSplit.Serializer();
  }

  @Override
  public SimpleVersionedSerializer<Assignments> getEnumeratorCheckpointSerializer() {
    return Assignments.FORMAT;
  }
}
