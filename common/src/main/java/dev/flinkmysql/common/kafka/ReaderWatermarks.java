package dev.flinkmysql.common.kafka;

import dev.flinkmysql.common.kafka.TopicWatermark.Activity;
import dev.flinkmysql.common.kafka.TopicWatermark.Phase;
import dev.flinkmysql.common.kafka.TopicWatermark.Report;
import dev.flinkmysql.common.kafka.TopicWatermark.Status;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;

/** Emits the periodic watermarks of one reader's partitions, as {@link TopicWatermark} allows. */
final class ReaderWatermarks<T> {
  private final SourceReaderContext context;
  private final long intervalMillis;
  private final Supplier<List<PartitionWatermark<T>>> unfinished;
  private Status topic = Status.FIRST;
  private Report reported = Report.FIRST;
  private long emittedAt;

  /**
   * @param unfinished gives the partitions that the reader still reads
   */
  ReaderWatermarks(
      SourceReaderContext context,
      long intervalMillis,
      Supplier<List<PartitionWatermark<T>>> unfinished) {
    this.context = context;
    this.intervalMillis = intervalMillis;
    this.unfinished = unfinished;
  }

  void hear(Status status) {
    topic = status;
  }

  /** Flink waits for a reader with no split, so this shows it a split that is idle. */
  void emitWithoutPartitions(ReaderOutput<T> output) {
    output.createOutputForSplit("none").markIdle();
    output.markIdle();
    send(new Report(Long.MIN_VALUE, Activity.SPARE, topic, false));
  }

  /** The fetcher wakes the reader several times a second, also when there is no message. */
  void emitPeriodic(ReaderOutput<T> output) {
    long now = System.currentTimeMillis();
    if (intervalMillis <= 0 || Math.abs(now - emittedAt) < intervalMillis) {
      return;
    }
    emittedAt = now;
    List<PartitionWatermark<T>> partitions = unfinished.get();
    partitions.forEach(partition -> partition.emitPeriodic(output, topic, now));
    Activity activity = activity(partitions);
    boolean idle = topic.phase() == Phase.IDLE && activity == Activity.SETTLED;
    partitions.forEach(partition -> partition.setIdle(idle));
    if (idle) {
      output.markIdle();
    } else {
      output.markActive();
    }
    boolean asks =
        topic.quiet()
            || topic.phase() != Phase.BUSY
            || partitions.stream().anyMatch(PartitionWatermark::wantsToBorrow);
    send(new Report(highest(partitions), activity, topic, asks));
  }

  /**
   * Watermark alignment stops polling a reader that is ahead. A quiet partition can catch up only
   * if it learns how far ahead that reader is.
   */
  void reportBeforePause() {
    send(new Report(highest(unfinished.get()), reported.activity(), reported.heard(), false));
  }

  private Activity activity(Collection<PartitionWatermark<T>> partitions) {
    if (!partitions.stream().allMatch(PartitionWatermark::isQuiet)) {
      return Activity.ACTIVE;
    }
    return partitions.stream().allMatch(partition -> partition.isSettledAt(topic.watermark()))
        ? Activity.SETTLED
        : Activity.QUIET;
  }

  private long highest(Collection<PartitionWatermark<T>> partitions) {
    return partitions.stream().mapToLong(PartitionWatermark::value).max().orElse(Long.MIN_VALUE);
  }

  private void send(Report report) {
    if (report.asks() || !report.equals(reported)) {
      reported = report;
      context.sendSourceEventToCoordinator(report);
    }
  }
}
