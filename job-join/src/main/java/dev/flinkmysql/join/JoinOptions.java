package dev.flinkmysql.join;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.json.EpochUnit;
import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.join.lookup.LookupOptions;
import dev.flinkmysql.join.lookup.LookupSettings;
import dev.flinkmysql.join.writer.WideTable;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.jspecify.annotations.Nullable;

/** The job's options about MySQL, parsed. {@code KafkaTopic} parses those about Kafka. */
record JoinOptions(
    MySql mysql,
    TableName dimension,
    LookupSettings lookup,
    String target,
    boolean allowDeletes,
    @Nullable EpochUnit epochUnit,
    Api api) {

  enum Api {
    SQL,
    DATASTREAM
  }

  static final ConfigOption<String> DIMENSION =
      ConfigOptions.key("dimension.table")
          .stringType()
          .defaultValue(JoinJob.DIMENSION_TABLE)
          .withDescription(
              "The table in which the job looks users up. It needs a unique index on user_name.");

  static final ConfigOption<String> TARGET =
      ConfigOptions.key("target.table")
          .stringType()
          .defaultValue(JoinJob.TARGET_TABLE)
          .withDescription(
              "The table that gets a row for each message. The job creates it if it is missing.");

  static final ConfigOption<Api> API =
      ConfigOptions.key("join.api")
          .enumType(Api.class)
          .defaultValue(Api.SQL)
          .withDescription(
              "The API that runs the join: sql or datastream. Both give the same rows.");

  static final List<ConfigOption<?>> ALL =
      Stream.<List<ConfigOption<?>>>of(
              MySqlOptions.ALL,
              KafkaOptions.ALL,
              List.of(EpochUnit.OPTION, DIMENSION, TARGET, WideTable.ALLOW_DELETES, API),
              LaunchOptions.ALL,
              LookupOptions.ALL)
          .flatMap(List::stream)
          .toList();

  static JoinOptions from(Options options) {
    MySql mysql = MySql.from(options);
    Configuration lookup = new Configuration();
    LookupOptions.ALL.forEach(option -> copy(option, options, lookup));
    return new JoinOptions(
        mysql,
        TableName.parse(options.get(DIMENSION), mysql.database()),
        LookupSettings.from(lookup),
        options.get(TARGET),
        options.get(WideTable.ALLOW_DELETES),
        options.find(EpochUnit.OPTION).orElse(null),
        options.get(API));
  }

  /** What a run's state belongs to. Each API keeps the records in flight in its own state. */
  static List<?> identity(Options options) {
    return List.of(
        MySql.from(options),
        options.get(KafkaOptions.BOOTSTRAP_SERVERS),
        options.get(KafkaOptions.TOPIC),
        options.get(KafkaOptions.BOUNDED),
        options.get(DIMENSION),
        options.get(TARGET),
        options.get(API));
  }

  private static <T> void copy(ConfigOption<T> option, Options from, Configuration to) {
    from.find(option).ifPresent(value -> to.set(option, value));
  }
}
