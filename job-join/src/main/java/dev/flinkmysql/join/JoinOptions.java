package dev.flinkmysql.join;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.join.lookup.LookupOptions;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The job's options. */
final class JoinOptions {
  enum Api {
    SQL,
    DATASTREAM
  }

  static final ConfigOption<String> DIMENSION_TABLE =
      ConfigOptions.key("dimension.table")
          .stringType()
          .defaultValue("user_data_for_join")
          .withDescription("The users: a table with id, age and a unique user_name.");

  static final ConfigOption<String> TARGET_TABLE =
      ConfigOptions.key("target.table")
          .stringType()
          .defaultValue("wide_table")
          .withDescription("The table that gets a row for each click. It is created if missing.");

  static final ConfigOption<Api> API =
      ConfigOptions.key("join.api")
          .enumType(Api.class)
          .defaultValue(Api.SQL)
          .withDescription("The form of the join: sql or datastream. Their results are equal.");

  static final List<ConfigOption<?>> ALL =
      Stream.concat(
              Stream.of(
                  MySqlOptions.URL,
                  MySqlOptions.USERNAME,
                  MySqlOptions.PASSWORD,
                  KafkaOptions.BOOTSTRAP_SERVERS,
                  KafkaOptions.TOPIC,
                  KafkaOptions.BOUNDED,
                  KafkaOptions.PROPERTIES,
                  DIMENSION_TABLE,
                  TARGET_TABLE,
                  API,
                  LaunchOptions.STATE_DIR,
                  LaunchOptions.WEB_PORT),
              LookupOptions.ALL.stream())
          .toList();

  private JoinOptions() {}

  /** The form counts too: each keeps the clicks in flight in state of its own. */
  static List<?> identity(Options options) {
    return List.of(
        MySql.from(options),
        options.get(KafkaOptions.BOOTSTRAP_SERVERS),
        options.get(KafkaOptions.TOPIC),
        options.get(KafkaOptions.BOUNDED),
        options.get(DIMENSION_TABLE),
        options.get(TARGET_TABLE),
        options.get(API));
  }
}
