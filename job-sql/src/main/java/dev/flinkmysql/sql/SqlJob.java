package dev.flinkmysql.sql;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.RunProcess;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.sql.run.ScriptRunner;
import dev.flinkmysql.sql.run.SqlOptions;
import dev.flinkmysql.sql.script.Script;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Variables;
import java.io.IOException;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Runs a Flink SQL script, with the configured MySQL server as the catalog {@code mysql}.
 *
 * <p>To give a script functions of your own, write this in your {@code main} method:
 *
 * <pre>{@code
 * SqlJob.COMMAND.run(args, SqlJob.withFunctions(
 *     tables -> tables.createTemporarySystemFunction("mask_email", MaskEmail.class)));
 * }</pre>
 */
public final class SqlJob {
  public static final Command COMMAND =
      new Command(
          "sql",
          """
          Runs a Flink SQL script. The MySQL server is its catalog mysql.
          With 'replay' before the options, writes the rows in dead_letters to their targets.""",
          SqlOptions.ALL);

  private SqlJob() {}

  public static void main(String[] args) throws Exception {
    if (args.length > 0 && args[0].equals("replay")) {
      COMMAND.run(Arrays.copyOfRange(args, 1, args.length), options -> replay(options, System.out));
    } else {
      COMMAND.run(args, options -> run(options, System.out));
    }
    RunProcess.exitIfStartedWith(SqlJob.class);
  }

  /**
   * Returns the action for {@code COMMAND.run} that runs the script with your functions. A script
   * uses several table environments, and {@code functions} is called once for each of them.
   */
  public static ThrowingConsumer<Options, Exception> withFunctions(
      Consumer<TableEnvironment> functions) {
    return options -> run(options, System.out, functions);
  }

  /** Returns when the script's last job has ended. Results go to {@code out}. */
  public static void run(Options options, PrintStream out)
      throws IOException, InterruptedException {
    run(options, out, SqlJob::addFunctions);
  }

  private static void run(Options options, PrintStream out, Consumer<TableEnvironment> functions)
      throws IOException, InterruptedException {
    List<Statement> script = script(options);

    // Checkpoints are turned on here, for streams only. Each one saves offsets and totals
    // together, and lets the sinks commit. A bounded statement starts over instead.
    Configuration forStreams = FlinkDefaults.recovery();

    try (ScriptRunner runner = new ScriptRunner(options, forStreams, functions, out)) {
      // Every statement is planned before the first one runs, so a mistake costs no row.
      runner.rehearse(script);
      if (SqlOptions.isScheduled(options)) {
        runner.runInRounds();
      } else {
        runner.runOrResume();
      }
    }
  }

  /**
   * Replays the rows in the database of {@code mysql.url}, and in those of the script's targets.
   */
  static void replay(Options options, PrintStream out) throws IOException {
    RowReplay replay = new RowReplay(out);
    boolean hasScript =
        options.find(SqlOptions.FILE).or(() -> options.find(SqlOptions.EXECUTE)).isPresent();
    if (hasScript) {
      try (ScriptRunner runner =
          new ScriptRunner(options, new Configuration(), SqlJob::addFunctions, out)) {
        runner.targets(script(options)).forEach(t -> replay.run(t.mysql(), t.table().database()));
      }
    }
    if (!hasScript || options.find(MySqlOptions.URL).isPresent()) {
      MySql mysql = MySql.from(options);
      replay.run(mysql, mysql.database());
    }
  }

  private static void addFunctions(TableEnvironment tables) {
    tables.createTemporarySystemFunction("sub_string", SubString.class);
  }

  private static List<Statement> script(Options options) throws IOException {
    Optional<String> text = options.find(SqlOptions.EXECUTE);
    if (text.isPresent() == options.find(SqlOptions.FILE).isPresent()) {
      throw new Refusal(
          "Pass either --file PATH or --execute 'STATEMENTS', and not both. See --help.");
    }
    List<Statement> script =
        text.isPresent()
            ? Script.of("--execute", text.get())
            : Script.read(options.get(SqlOptions.FILE));
    return script.stream().map(new Variables(SqlOptions.variables(options))::fill).toList();
  }
}
