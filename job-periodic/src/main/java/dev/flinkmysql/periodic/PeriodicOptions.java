package dev.flinkmysql.periodic;

import static org.apache.flink.configuration.ConfigOptions.key;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.periodic.ledger.ForeignRows;
import dev.flinkmysql.periodic.rounds.Schedule;
import java.time.Duration;
import java.util.List;
import org.apache.flink.configuration.ConfigOption;

/** The job's options, and the servers and schedule that they describe. */
public final class PeriodicOptions {
  /** The analyses that {@link PeriodicJob} knows. */
  enum AnalysisName {
    USER_STATS;

    @Override
    public String toString() {
      return "user-stats";
    }
  }

  static final ConfigOption<AnalysisName> ANALYSIS =
      key("analysis")
          .enumType(AnalysisName.class)
          .noDefaultValue()
          .withDescription("user-stats analyses user into user_stats. Without it the job mirrors.");

  public static final ConfigOption<String> SOURCE_TABLE =
      key("source.table")
          .stringType()
          .noDefaultValue()
          .withDescription("A table, a comma list of tables, or * for the whole database.");

  public static final ConfigOption<String> TARGET_TABLE =
      key("target.table")
          .stringType()
          .noDefaultValue()
          .withDescription("The target of a single source table. By default, the same name.");

  static final ConfigOption<String> TARGET_URL =
      key("target.url")
          .stringType()
          .noDefaultValue()
          .withDescription("The target's server and database. By default, mysql.url.");

  static final ConfigOption<String> TARGET_USERNAME =
      key("target.username")
          .stringType()
          .noDefaultValue()
          .withDescription("The account on the target. By default, the source's.");

  static final ConfigOption<String> TARGET_PASSWORD =
      key("target.password")
          .stringType()
          .noDefaultValue()
          .withDescription("Its password. By default, the source's.");

  public static final ConfigOption<ForeignRows> FOREIGN_ROWS =
      key("target.foreign-rows")
          .enumType(ForeignRows.class)
          .defaultValue(ForeignRows.REFUSE)
          .withDescription(
              "For a target that is not the job's own: refuse it, overwrite it (rows that the"
                  + " source lacks are deleted), or keep its rows (nothing is ever deleted).");

  static final ConfigOption<Duration> INTERVAL =
      key("interval")
          .durationType()
          .defaultValue(Duration.ofMinutes(1))
          .withDescription("The time from one round's start to the next, as in 30 s or 5 min.");

  static final ConfigOption<Integer> ROUNDS =
      key("rounds")
          .intType()
          .noDefaultValue()
          .withDescription("The number of rounds after which to finish. By default, never.");

  public static final ConfigOption<String> CURSOR_COLUMN =
      key("cursor.column")
          .stringType()
          .noDefaultValue()
          .withDescription(
              "The indexed TIMESTAMP or DATETIME column that shows recent changes. By default,"
                  + " one that is ON UPDATE CURRENT_TIMESTAMP.");

  static final ConfigOption<Duration> CURSOR_OVERLAP =
      key("cursor.overlap")
          .durationType()
          .defaultValue(Duration.ofSeconds(30))
          .withDescription("How far before the last round's start a round looks for changes.");

  static final ConfigOption<Integer> RECONCILE_ROUNDS =
      key("reconcile.rounds")
          .intType()
          .defaultValue(10)
          .withDescription("The most rounds between two checks of a row in a table with a cursor.");

  static final ConfigOption<Integer> CHUNK_ROWS =
      key("chunk.rows")
          .intType()
          .defaultValue(10_000)
          .withDescription("The rows in one unit of parallel work, at most 100000.");

  static final List<ConfigOption<?>> ALL =
      List.of(
          MySqlOptions.URL,
          MySqlOptions.USERNAME,
          MySqlOptions.PASSWORD,
          ANALYSIS,
          SOURCE_TABLE,
          TARGET_TABLE,
          TARGET_URL,
          TARGET_USERNAME,
          TARGET_PASSWORD,
          FOREIGN_ROWS,
          INTERVAL,
          ROUNDS,
          CURSOR_COLUMN,
          CURSOR_OVERLAP,
          RECONCILE_ROUNDS,
          CHUNK_ROWS,
          LaunchOptions.STATE_DIR,
          LaunchOptions.WEB_PORT);

  /** A source may hold a date such as February 31, and a mirror takes what is there. */
  private static final String SQL_MODE = "sql_mode='" + MySql.SQL_MODE + ",ALLOW_INVALID_DATES'";

  private PeriodicOptions() {}

  public static MySql source(Options options) {
    return MySql.from(options).withSession(SQL_MODE);
  }

  public static MySql target(Options options) {
    MySql source = MySql.from(options);
    MySql target = options.find(TARGET_URL).map(source::at).orElse(source).withSession(SQL_MODE);
    if (options.find(TARGET_USERNAME).isPresent()) {
      target = target.with("user", options.get(TARGET_USERNAME));
    }
    if (options.find(TARGET_PASSWORD).isPresent()) {
      target = target.with("password", options.get(TARGET_PASSWORD));
    }
    return target;
  }

  public static Schedule schedule(Options options) {
    return new Schedule(
        options.get(INTERVAL),
        options.find(ROUNDS).isPresent()
            ? upTo(Integer.MAX_VALUE, options, ROUNDS)
            : Long.MAX_VALUE,
        upTo(100_000, options, CHUNK_ROWS),
        upTo(100_000, options, RECONCILE_ROUNDS),
        options.get(CURSOR_OVERLAP));
  }

  static List<?> identity(Options options) {
    return List.of(
        source(options),
        target(options),
        options.find(ANALYSIS),
        options.find(SOURCE_TABLE),
        options.find(TARGET_TABLE));
  }

  private static int upTo(int most, Options options, ConfigOption<Integer> option) {
    int value = options.get(option);
    if (value < 1 || value > most) {
      throw new Refusal(option.key() + " must be from 1 to " + most + ".");
    }
    return value;
  }
}
