package dev.flinkmysql.common.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.kafka.TopicWatermark.Phase;
import dev.flinkmysql.common.kafka.TopicWatermark.Status;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A partition that is read to its end, and whose timeout of an hour has just passed. */
class PartitionWatermarkTest {
  private static final long HOUR = 3_600_000;

  private final Output output = new Output();
  private long now = System.currentTimeMillis() - HOUR;
  private final PartitionWatermark<String> partition =
      new PartitionWatermark<>(
          new PartitionSplit(new TopicPartition("t", 0), "", 0, PartitionSplit.ENDLESS),
          WatermarkStrategy.noWatermarks(),
          new UnregisteredMetricsGroup(),
          () -> now);

  @BeforeEach
  void becomeQuiet() {
    partition.emit("the last message", 0, output);
    after(0, Status.FIRST);
    partition.markIdle();
    now += HOUR;
  }

  @Test
  void itBorrowsAWatermarkOnlyAfterTheProducerHadTimeToSend() {
    Status busy = new Status(7, false, Phase.BUSY);
    after(0, busy);

    assertThat(after(999, busy)).isEqualTo(Long.MIN_VALUE);
    assertThat(after(1, busy)).isEqualTo(7);
  }

  @Test
  void itsTimeoutBeginsAnewAfterAPauseOfTheWholeTopic() {
    after(0, new Status(Long.MIN_VALUE, true, Phase.BUSY));
    Status awake = new Status(7, false, Phase.BUSY);
    after(0, awake);

    assertThat(after(HOUR - 1, awake)).isEqualTo(Long.MIN_VALUE);
    assertThat(after(HOUR, awake)).isEqualTo(7);
  }

  /** Lets this much time pass, and returns the watermark that Flink then has. */
  private long after(long millis, Status topic) {
    now += millis;
    partition.emitPeriodic(output, topic, now);
    return output.watermark;
  }

  private static final class Output implements ReaderOutput<String> {
    long watermark = Long.MIN_VALUE;

    @Override
    public void emitWatermark(Watermark mark) {
      watermark = mark.getTimestamp();
    }

    @Override
    public SourceOutput<String> createOutputForSplit(String splitId) {
      return this;
    }

    @Override
    public void collect(String record) {}

    @Override
    public void collect(String record, long timestamp) {}

    @Override
    public void markIdle() {}

    @Override
    public void markActive() {}

    @Override
    public void releaseOutputForSplit(String splitId) {}
  }
}
