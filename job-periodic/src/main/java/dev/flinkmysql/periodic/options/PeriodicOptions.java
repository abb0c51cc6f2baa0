package dev.flinkmysql.periodic.options;

import static dev.flinkmysql.common.config.OptionKinds.text;
import static org.apache.flink.configuration.ConfigOptions.key;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.launch.Rounds;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.periodic.rounds.ForeignRows;
import dev.flinkmysql.periodic.rounds.Schedule;
import dev.flinkmysql.periodic.tables.PlainText;
import dev.flinkmysql.periodic.tables.Selection;
import dev.flinkmysql.periodic.tables.Servers;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;

/** The job's options, and the servers and schedule that they describe. */
@Internal
public final class PeriodicOptions {
  public static final ConfigOption<String> ANALYSIS =
      text(
          "analysis",
          "With the value user-stats, the job analyses the table user into user_stats. Without this option, it mirrors.");

  public static final ConfigOption<String> SOURCE_TABLE =
      text(
          "source.table",
          "The table or view to read. The mirror takes several, separated by commas, and there * in a table's name stands for any characters.");

  public static final ConfigOption<String> SOURCE_EXCLUDE =
      text(
          "source.exclude",
          "The tables (TABLE) and columns (TABLE.COLUMN) that the mirror leaves out, separated by commas. A name may contain *.");

  public static final ConfigOption<String> SOURCE_WHERE =
      text(
          "source.where.*",
          "An SQL condition for the table whose name replaces the *. Only the rows that meet it are mirrored.");

  public static final ConfigOption<String> TARGET_TABLE =
      text(
          "target.table",
          "The target table, if there is only one source table. By default, the mirror uses the source's name, and an analysis uses the name in its code.");

  static final ConfigOption<String> TARGET_URL =
      text("target.url", "The target's server and database. The default is mysql.url.");

  static final ConfigOption<String> TARGET_USERNAME =
      text(
          "target.username",
          "The account on the target's server. The default is the source's account.");

  static final ConfigOption<String> TARGET_PASSWORD =
      text(
          "target.password", "The password of that account. The default is the source's password.");

  public static final ConfigOption<ForeignRows> FOREIGN_ROWS =
      key("target.foreign-rows")
          .enumType(ForeignRows.class)
          .defaultValue(ForeignRows.REFUSE)
          .withDescription(
              "What to do if a target holds rows that this job did not write. With refuse, the job does not start. With overwrite, it deletes the rows that the source lacks. With keep, the mirror never deletes a row.");

  public static final ConfigOption<PlainText> PLAIN_TEXT =
      key("target.plain-text")
          .enumType(PlainText.class)
          .defaultValue(PlainText.REFUSE)
          .withDescription(
              "Where the rows of an encrypted source may be stored unencrypted: nowhere (refuse), only in a temporary table (temporary), or also in the target (allow).");

  static final ConfigOption<String> CURSOR_COLUMN =
      text(
          "cursor.column",
          "The indexed TIMESTAMP or DATETIME column by which the mirror finds recent changes. By default, it uses a column that has ON UPDATE CURRENT_TIMESTAMP.");

  static final ConfigOption<Duration> CURSOR_OVERLAP =
      key("cursor.overlap")
          .durationType()
          .defaultValue(Duration.ofSeconds(30))
          .withDescription(
              "A round looks for changes from this long before the start of the previous round.");

  static final ConfigOption<Integer> RECONCILE_ROUNDS =
      key("reconcile.rounds")
          .intType()
          .defaultValue(10)
          .withDescription(
              "In a table with a cursor column, every row is compared at least once in this many rounds.");

  static final ConfigOption<Integer> CHUNK_ROWS =
      key("chunk.rows")
          .intType()
          .defaultValue(10_000)
          .withDescription(
              "The number of rows in a chunk of the mirror, which is a range of keys that one subtask reads. The limit is 100000.");

  public static final List<ConfigOption<?>> ALL =
      List.of(
          MySqlOptions.URL,
          MySqlOptions.USERNAME,
          MySqlOptions.PASSWORD,
          ANALYSIS,
          SOURCE_TABLE,
          SOURCE_EXCLUDE,
          SOURCE_WHERE,
          TARGET_TABLE,
          TARGET_URL,
          TARGET_USERNAME,
          TARGET_PASSWORD,
          FOREIGN_ROWS,
          PLAIN_TEXT,
          Rounds.INTERVAL,
          Rounds.ROUNDS,
          CURSOR_COLUMN,
          CURSOR_OVERLAP,
          RECONCILE_ROUNDS,
          CHUNK_ROWS,
          LaunchOptions.STATE_DIR,
          LaunchOptions.WEB_PORT,
          LaunchOptions.METRICS_PORT,
          LaunchOptions.METRICS_HOST);

  /** The options that an analysis takes. */
  public static final List<ConfigOption<?>> OF_AN_ANALYSIS =
      ALL.stream()
          .filter(
              option ->
                  !List.of(
                          ANALYSIS,
                          SOURCE_EXCLUDE,
                          SOURCE_WHERE,
                          PLAIN_TEXT,
                          CURSOR_COLUMN,
                          CURSOR_OVERLAP,
                          RECONCILE_ROUNDS,
                          CHUNK_ROWS)
                      .contains(option))
          .toList();

  /** A source may hold a date such as February 31, and a mirror takes what is there. */
  private static final String SQL_MODE = "sql_mode='" + MySql.SQL_MODE + ",ALLOW_INVALID_DATES'";

  private PeriodicOptions() {}

  /**
   * Connects to the source and the target, to learn which servers they are.
   *
   * @param foreignKeys whether the target's server checks foreign keys
   */
  public static Servers servers(Options options, boolean foreignKeys) {
    return Servers.pin(
        source(options),
        target(options).withSession("foreign_key_checks=" + (foreignKeys ? 1 : 0)));
  }

  public static Selection selection(Options options) {
    return new Selection(
        source(options).database(),
        options.get(SOURCE_TABLE),
        options.find(SOURCE_EXCLUDE).orElse(""),
        options.family(SOURCE_WHERE),
        options.find(CURSOR_COLUMN).orElse(null));
  }

  private static MySql source(Options options) {
    return MySql.from(options).withSession(SQL_MODE);
  }

  private static MySql target(Options options) {
    MySql source = MySql.from(options);
    String username = options.find(TARGET_USERNAME).orElse(null);
    String password = options.find(TARGET_PASSWORD).orElse(null);
    MySql target =
        options.find(TARGET_URL).map(url -> source.at(url, username, password)).orElse(source);
    if (username != null) {
      target = target.with("user", username);
    }
    if (password != null) {
      target = target.with("password", password);
    }
    // A server may hide the keys that it has generated. Versions before 8.0.30 skip the comment.
    String showKeys = "/*!80030 SET show_gipk_in_create_table_and_information_schema = ON */";
    return target.withSession(SQL_MODE).checking(connection -> Sql.execute(connection, showKeys));
  }

  public static Schedule schedule(Options options) {
    return new Schedule(
        options.get(Rounds.INTERVAL),
        Rounds.count(options),
        upTo(100_000, options, CHUNK_ROWS),
        upTo(100_000, options, RECONCILE_ROUNDS),
        options.get(CURSOR_OVERLAP));
  }

  /** An embedded run resumes only from the state of a run for which these values were the same. */
  public static List<?> identity(Options options) {
    return List.of(
        source(options),
        target(options),
        options.find(ANALYSIS).map(name -> name.toLowerCase(Locale.ROOT)),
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
