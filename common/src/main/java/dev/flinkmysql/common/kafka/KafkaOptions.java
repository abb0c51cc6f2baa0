package dev.flinkmysql.common.kafka;

import static dev.flinkmysql.common.config.OptionKinds.flag;
import static dev.flinkmysql.common.config.OptionKinds.text;

import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The options that say which topic to read, and how to reach it. */
public final class KafkaOptions {
  public static final ConfigOption<String> BOOTSTRAP_SERVERS =
      text(
          "kafka.bootstrap-servers",
          "The brokers, as in localhost:9092, with commas between them.");

  public static final ConfigOption<String> TOPIC =
      text("kafka.topic", "The topic of JSON messages.");

  public static final ConfigOption<String> START =
      ConfigOptions.key("kafka.start")
          .stringType()
          .defaultValue("earliest")
          .withDescription(
              "Where a first run begins: earliest, latest, or a time such as 2026-01-02T03:04:05+08:00. A time without an offset is UTC.");

  public static final ConfigOption<Boolean> BOUNDED =
      flag("kafka.bounded", "Stop at the offsets seen at the start.");

  public static final ConfigOption<Boolean> SKIP_MISSING =
      flag(
          "kafka.skip-missing",
          "Go on without the messages that Kafka removed before they were read, by retention or compaction, and say which.");

  public static final ConfigOption<String> NEW_TOPIC =
      text(
          "kafka.new-topic",
          "The id of a topic that was deleted and created again, to read it from its beginning. Commas separate several.");

  public static final ConfigOption<Boolean> ACCEPT_NO_TOPIC_ID =
      flag(
          "kafka.accept-no-topic-id",
          "Read from brokers that give topics no id, where a recreated topic can go unnoticed.");

  public static final ConfigOption<String> PROPERTIES =
      text(
          "kafka.properties.*",
          "Settings of Kafka's consumer, such as group.id, security.protocol and sasl.jaas.config.");

  public static final List<ConfigOption<?>> ALL =
      List.of(
          BOOTSTRAP_SERVERS,
          TOPIC,
          START,
          BOUNDED,
          SKIP_MISSING,
          NEW_TOPIC,
          ACCEPT_NO_TOPIC_ID,
          PROPERTIES);

  private KafkaOptions() {}
}
