package dev.flinkmysql.sql;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.mysql.MySqlOptions;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The options of this job alone. */
public final class SqlOptions {
  public static final ConfigOption<String> FILE =
      ConfigOptions.key("file")
          .stringType()
          .noDefaultValue()
          .withDescription("The script, in UTF-8.");

  public static final ConfigOption<String> VARIABLES =
      ConfigOptions.key("var.*")
          .stringType()
          .noDefaultValue()
          .withDescription("A variable: --var.day 2026-01-02 fills in ${day}.");

  public static final ConfigOption<Boolean> ACCEPT_DUPLICATES =
      ConfigOptions.key("accept-duplicates")
          .booleanType()
          .defaultValue(false)
          .withDescription(
              "Lets a streaming INSERT write to a table without a key, where a restart repeats rows.");

  public static final ConfigOption<String> KAFKA_SERVERS =
      ConfigOptions.key("kafka.bootstrap-servers")
          .stringType()
          .noDefaultValue()
          .withDescription("Kafka's address, for scripts that use ${kafka.bootstrap-servers}.");

  public static final ConfigOption<String> STATE_DIR =
      LaunchOptions.STATE_DIR.withDescription(
          "Where bin/run keeps a stream's checkpoints while it runs.");

  private SqlOptions() {}

  /** What {@code ${name}} can stand for: the variables, and the options that name servers. */
  static Map<String, String> variables(Options options) {
    Map<String, String> values = new TreeMap<>();
    for (ConfigOption<String> option :
        List.of(MySqlOptions.URL, MySqlOptions.USERNAME, MySqlOptions.PASSWORD, KAFKA_SERVERS)) {
      options.find(option).ifPresent(value -> values.put(option.key(), value));
    }
    values.putAll(options.family(VARIABLES));
    return values;
  }
}
