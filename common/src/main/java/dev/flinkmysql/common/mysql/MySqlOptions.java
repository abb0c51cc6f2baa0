package dev.flinkmysql.common.mysql;

import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The options that say where MySQL is. */
public final class MySqlOptions {
  public static final ConfigOption<String> URL =
      ConfigOptions.key("mysql.url")
          .stringType()
          .noDefaultValue()
          .withDescription("The server and database, as in jdbc:mysql://localhost:3306/shop.");

  public static final ConfigOption<String> USERNAME =
      ConfigOptions.key("mysql.username")
          .stringType()
          .noDefaultValue()
          .withDescription("The MySQL account.");

  public static final ConfigOption<String> PASSWORD =
      ConfigOptions.key("mysql.password")
          .stringType()
          .noDefaultValue()
          .withDescription("Its password. JOB_MYSQL_PASSWORD keeps it out of the process list.");

  public static final List<ConfigOption<?>> ALL = List.of(URL, USERNAME, PASSWORD);

  private MySqlOptions() {}
}
