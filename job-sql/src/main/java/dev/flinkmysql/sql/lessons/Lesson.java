package dev.flinkmysql.sql.lessons;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.sql.SqlJob;
import dev.flinkmysql.sql.kafka.KafkaTables;
import dev.flinkmysql.sql.run.Embedded;
import dev.flinkmysql.sql.tables.Connectors;
import java.util.List;
import java.util.Set;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/** What a Java program needs to see MySQL as a script does. */
record Lesson(StreamExecutionEnvironment env, StreamTableEnvironment tables) {
  static final Command COMMAND =
      new Command(
          "sql",
          "A lesson in Java, on the tables of examples/mysql-tables.sql.",
          List.of(
              MySqlOptions.URL,
              MySqlOptions.USERNAME,
              MySqlOptions.PASSWORD,
              LaunchOptions.STATE_DIR));

  /** One subtask keeps the rows in order. A bounded job needs no checkpoints. */
  static Lesson on(Options options) {
    Configuration config =
        Embedded.configuration(options).set(RestartStrategyOptions.RESTART_STRATEGY, "none");
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(config);
    env.setParallelism(1).getCheckpointConfig().disableCheckpointing();
    StreamTableEnvironment tables = StreamTableEnvironment.create(env);
    new Connectors(
            MySql.from(options), unchanged -> unchanged, new KafkaTables(options, false), Set.of())
        .install(tables);
    SqlJob.registerFunctions(tables);
    tables.useCatalog("mysql");
    return new Lesson(env, tables);
  }
}
