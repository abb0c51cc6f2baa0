package dev.flinkmysql.common.launch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class ProgressLineIT {
  @Test
  void theLateRowsOfBothSidesOfAWindowJoinAreAddedUp() {
    try (Flink flink = reporting()) {
      flink
          .start(
              env ->
                  env.fromData(
                          "numLateRecordsDropped",
                          "leftNumLateRecordsDropped",
                          "rightNumLateRecordsDropped")
                      .map(new CountOne())
                      .sinkTo(new DiscardingSink<>()))
          .awaitFinished();

      assertThat(ProgressReporter.line()).endsWith(" 3 late rows");
    }
  }

  private static final class CountOne extends RichMapFunction<String, String> {
    private static final long serialVersionUID = 1L;

    @Override
    public String map(String metric) {
      getRuntimeContext().getMetricGroup().counter(metric).inc();
      return metric;
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aQuietPartitionIsNamedWhileItHoldsTheWatermark(@Partitions(3) Topic topic) {
    topic.sendTo(0, "later");
    topic.sendTo(2, "later");
    KafkaTopic source =
        KafkaTopic.require(new Command("test", "", KafkaOptions.ALL).parse(List.of(topic.args())));
    try (Flink flink = reporting()) {
      flink.start(
          env ->
              source
                  .read(
                      env,
                      message -> 1L,
                      Types.LONG,
                      WatermarkStrategy.<Long>forMonotonousTimestamps()
                          .withTimestampAssigner((time, kafkaTime) -> time),
                      (message, reason) -> {})
                  .sinkTo(new DiscardingSink<>()));

      String named =
          "The quiet partition 1 of '%s' holds the watermark: set 'scan.watermark.idle-timeout'"
              .formatted(topic.name());
      Await.untilAsserted(() -> assertThat(ProgressReporter.line()).contains(named));

      topic.sendTo(1, "later");
      Await.untilAsserted(() -> assertThat(ProgressReporter.line()).endsWith("late rows"));
    }
  }

  private static Flink reporting() {
    Configuration config = new Configuration();
    ProgressReporter.enable(config);
    return Flink.create(config);
  }
}
