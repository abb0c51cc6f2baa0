package dev.flinkmysql.sql.jdbc;

import dev.flinkmysql.common.Refusal;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;

/** A Kafka source with a wrong address or topic would restart for ever, so they are tried first. */
final class KafkaCheck {
  private static final String PREFIX = "properties.";
  private static final int TIMEOUT_MILLIS = 10_000;

  private KafkaCheck() {}

  static void require(Map<String, String> options) {
    String servers = options.get(PREFIX + "bootstrap.servers");
    String topics = options.get("topic");
    if (servers == null || topics == null) {
      return;
    }
    Properties client = new Properties();
    options.forEach(
        (key, value) -> {
          if (key.startsWith(PREFIX)) {
            client.setProperty(key.substring(PREFIX.length()), value);
          }
        });
    try (Admin admin = Admin.create(client)) {
      admin
          .describeTopics(
              List.of(topics.strip().split("\\s*;\\s*")),
              new DescribeTopicsOptions().timeoutMs(TIMEOUT_MILLIS))
          .allTopicNames()
          .toCompletionStage()
          .toCompletableFuture()
          .join();
    } catch (CompletionException e) {
      throw new Refusal(
          "Cannot read the topic %s from Kafka at %s. Check both. The cause: %s"
              .formatted(topics, servers, e.getMessage()));
    }
  }
}
