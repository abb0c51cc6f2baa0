package dev.flinkmysql.common.kafka;

import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The options that say which topic to read, and how to reach it. */
public final class KafkaOptions {
  public static final ConfigOption<String> BOOTSTRAP_SERVERS =
      ConfigOptions.key("kafka.bootstrap-servers")
          .stringType()
          .noDefaultValue()
          .withDescription("The brokers, as in localhost:9092, with commas between them.");

  public static final ConfigOption<String> TOPIC =
      ConfigOptions.key("kafka.topic")
          .stringType()
          .noDefaultValue()
          .withDescription("The topic of JSON messages. It is read from its beginning.");

  public static final ConfigOption<Boolean> BOUNDED =
      ConfigOptions.key("kafka.bounded")
          .booleanType()
          .defaultValue(false)
          .withDescription("Stop at the offsets seen at the start.");

  public static final ConfigOption<String> PROPERTIES =
      ConfigOptions.key("kafka.properties.*")
          .stringType()
          .noDefaultValue()
          .withDescription(
              "Settings of Kafka's consumer, such as security.protocol and sasl.jaas.config.");

  private KafkaOptions() {}
}
