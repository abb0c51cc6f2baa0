package dev.flinkmysql.sql.run;

import static dev.flinkmysql.common.config.OptionKinds.flag;
import static dev.flinkmysql.common.config.OptionKinds.text;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.launch.Rounds;
import dev.flinkmysql.common.mysql.MySqlOptions;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The options of this job alone. */
@Internal
public final class SqlOptions {
  public static final ConfigOption<String> FILE =
      text(
          "file",
          "The path of the script, which must be UTF-8 text. classpath:job.sql names a script inside the job's jar. Give either this or execute.");

  public static final ConfigOption<String> EXECUTE =
      text("execute", "The text of a script, to run in place of a file.");

  public static final ConfigOption<String> VARIABLES =
      text(
          "var.*",
          "Sets a variable of the script. For example, --var.day 2026-01-02 fills in ${day}.");

  public static final ConfigOption<Boolean> ACCEPT_DUPLICATES =
      flag(
          "accept-duplicates",
          "Lets a stream write to a sink that cannot write exactly once, although a restart then repeats rows.");

  public static final ConfigOption<String> KAFKA_SERVERS =
      text(
          "kafka.bootstrap-servers",
          "The addresses of the Kafka brokers. A script reads them as ${kafka.bootstrap-servers}.");

  static final ConfigOption<Boolean> FRESH =
      flag(
          "fresh",
          "Forgets how far earlier runs got, and starts over. Their rows stay in the targets, so a stream is refused if that would make its target wrong.");

  static final ConfigOption<Boolean> REBUILD =
      flag(
          "rebuild",
          "Computes streams again from the start of their input, and makes their targets equal to the new result. Rows that the result lacks are deleted.");

  static final ConfigOption<Boolean> ACCEPT_EDIT =
      flag(
          "accept-edit",
          "Lets an edited stream go on with the totals, windows and joins that its old query has computed. Pass it once.");

  static final ConfigOption<String> SKIP_FAILING =
      text(
          "skip-failing",
          "The id of a failure that has stopped a stream. Each row that fails in that way becomes a dead letter. Commas separate several.");

  static final ConfigOption<Duration> INTERVAL =
      ConfigOptions.key(Rounds.INTERVAL.key())
          .durationType()
          .noDefaultValue()
          .withDescription(
              "Runs the script again and again. This is the time from the start of one round to the start of the next, such as 30 s or 5 min.");

  static final ConfigOption<Integer> ROUNDS =
      ConfigOptions.key(Rounds.ROUNDS.key())
          .intType()
          .noDefaultValue()
          .withDescription(
              "Ends the run after this many complete rounds. Without an interval, the rounds start 1 min apart.");

  public static final List<ConfigOption<?>> ALL =
      List.of(
          FILE,
          EXECUTE,
          VARIABLES,
          INTERVAL,
          ROUNDS,
          REBUILD,
          FRESH,
          ACCEPT_DUPLICATES,
          ACCEPT_EDIT,
          SKIP_FAILING,
          MySqlOptions.URL,
          MySqlOptions.USERNAME,
          MySqlOptions.PASSWORD,
          KAFKA_SERVERS,
          KafkaOptions.SKIP_MISSING,
          KafkaOptions.NEW_TOPIC,
          KafkaOptions.ACCEPT_NO_TOPIC_ID,
          LaunchOptions.STATE_DIR,
          LaunchOptions.WEB_PORT,
          LaunchOptions.METRICS_PORT,
          LaunchOptions.METRICS_HOST);

  private SqlOptions() {}

  public static boolean isScheduled(Options options) {
    return options.find(INTERVAL).isPresent() || options.find(ROUNDS).isPresent();
  }

  static Set<String> skippedFailures(Options options) {
    return options.find(SKIP_FAILING).stream()
        .flatMap(ids -> Arrays.stream(ids.toLowerCase(Locale.ROOT).split(",")))
        .map(String::strip)
        .collect(Collectors.toSet());
  }

  /** What {@code ${name}} can stand for: the variables, and the options that name servers. */
  public static Map<String, String> variables(Options options) {
    Map<String, String> values = new TreeMap<>();
    for (ConfigOption<String> option :
        List.of(MySqlOptions.URL, MySqlOptions.USERNAME, MySqlOptions.PASSWORD, KAFKA_SERVERS)) {
      options.find(option).ifPresent(value -> values.put(option.key(), value));
    }
    values.putAll(options.family(VARIABLES));
    return values;
  }
}
