package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
@Tag(Tags.SMOKE)
class TopicIT {
  @Test
  void committedMessagesSurviveARestartAndAreReadableBySasl(@Partitions(3) Topic topic) {
    topic.send("a", "b", "c");
    topic.sendAborted("aborted");
    topic.sendCommitted("committed");
    topic.server().restart();
    topic.sendTombstone();
    topic.sendTo(0, "last");

    assertThat(readCommitted(topic, 6))
        .containsExactlyInAnyOrder("0:a", "1:b", "2:c", "1:committed", "2:null", "0:last");
  }

  private static List<String> readCommitted(Topic topic, int count) {
    Map<String, Object> settings = new HashMap<>(topic.server().saslProperties());
    settings.put("bootstrap.servers", topic.server().saslBootstrapServers());
    settings.put("isolation.level", "read_committed");
    settings.put("auto.offset.reset", "earliest");
    List<String> messages = new ArrayList<>();
    try (KafkaConsumer<String, String> consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(
          IntStream.range(0, 3).mapToObj(i -> new TopicPartition(topic.name(), i)).toList());
      Await.until(
          count + " messages",
          () -> {
            consumer
                .poll(Duration.ofMillis(100))
                .forEach(m -> messages.add(m.partition() + ":" + m.value()));
            return messages.size() >= count;
          });
    }
    return messages;
  }
}
