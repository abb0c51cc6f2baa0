package dev.flinkmysql.sql;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.LaunchOptions;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.sql.run.ScriptRunner;
import dev.flinkmysql.sql.script.Script;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Variables;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.api.TableEnvironment;

/** Runs a Flink SQL script, with the configured MySQL server as the catalog {@code mysql}. */
public final class SqlJob {
  public static final Command COMMAND =
      new Command(
          "sql",
          "Runs a Flink SQL script. The MySQL server is its catalog mysql.",
          List.of(
              SqlOptions.FILE,
              SqlOptions.VARIABLES,
              SqlOptions.ACCEPT_DUPLICATES,
              MySqlOptions.URL,
              MySqlOptions.USERNAME,
              MySqlOptions.PASSWORD,
              SqlOptions.KAFKA_SERVERS,
              SqlOptions.STATE_DIR,
              LaunchOptions.WEB_PORT));

  private SqlJob() {}

  public static void main(String[] args) throws Exception {
    COMMAND.run(args, options -> run(options, System.out));
  }

  /** Returns when the script's last job has ended. Results go to {@code out}. */
  public static void run(Options options, PrintStream out) throws InterruptedException {
    Variables variables = new Variables(SqlOptions.variables(options));
    List<Statement> statements =
        Script.read(Path.of(options.get(SqlOptions.FILE))).stream().map(variables::fill).toList();
    new ScriptRunner(options, SqlJob::registerFunctions, out).run(statements);
  }

  /** The Java functions that every script can call. */
  public static void registerFunctions(TableEnvironment tables) {
    tables.createTemporarySystemFunction("sub_string", SubString.class);
  }
}
