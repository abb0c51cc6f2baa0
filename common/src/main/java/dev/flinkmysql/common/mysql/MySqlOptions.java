package dev.flinkmysql.common.mysql;

import static dev.flinkmysql.common.config.OptionKinds.text;

import java.util.List;
import org.apache.flink.configuration.ConfigOption;

/** The options that say where MySQL is. */
public final class MySqlOptions {
  public static final ConfigOption<String> URL =
      text("mysql.url", "The server and database, as in jdbc:mysql://localhost:3306/shop.");

  public static final ConfigOption<String> USERNAME = text("mysql.username", "The MySQL account.");

  public static final ConfigOption<String> PASSWORD =
      text("mysql.password", "Its password. JOB_MYSQL_PASSWORD keeps it out of the process list.");

  public static final List<ConfigOption<?>> ALL = List.of(URL, USERNAME, PASSWORD);

  private MySqlOptions() {}
}
