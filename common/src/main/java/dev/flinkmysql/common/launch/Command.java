package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.OptionHelp;
import dev.flinkmysql.common.config.OptionLoader;
import dev.flinkmysql.common.config.Options;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.ThrowingConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A job's command line. It parses the options, prints help or a short error, and sets the exit
 * status.
 *
 * @param name names the Flink job and its state folder
 */
public record Command(String name, String summary, List<ConfigOption<?>> options) {
  private static final Logger LOG = LoggerFactory.getLogger(Command.class);
  private static final int FAILED = 1;
  private static final int REFUSED = 2;

  public Options parse(List<String> args) {
    return new OptionLoader(options).load(args, System.getenv());
  }

  /** The same command, which also has this option. */
  Command with(ConfigOption<?> option) {
    return options.contains(option)
        ? this
        : new Command(name, summary, Stream.concat(options.stream(), Stream.of(option)).toList());
  }

  /** The body of a {@code main} method. */
  public void run(String[] args, ThrowingConsumer<Options, Exception> action) throws Exception {
    RunProcess.start();
    List<String> arguments = List.of(args);
    if (arguments.contains("--help") || arguments.contains("-h")) {
      System.out.print(help());
      exitIfOurs(0);
      return;
    }
    if (isInFlinksClient()) {
      Progress.printInsteadOfLogging();
    }
    UnaryOperator<String> mask = UnaryOperator.identity();
    try {
      Options parsed = parse(arguments);
      mask = parsed::mask;
      RunProcess.showFailures(mask);
      BundledConnectors.requireNoOtherVersion(Command.class.getClassLoader());
      action.accept(parsed);
    } catch (Refusal refusal) {
      System.err.println(refusal.getMessage());
      exitIfOurs(REFUSED);
      throw refusal;
    } catch (Exception | Error failure) {
      RunProcess.haltIfOutOfMemory(failure);
      LOG.error("{}", mask.apply(ExceptionUtils.stringifyException(failure)));
      System.err.println(FailureText.explain(failure, mask));
      exitIfOurs(FAILED);
      throw failure;
    }
  }

  public String help() {
    return """
        %s

        Arguments: [--config FILE.yaml] [--KEY VALUE]... [-DFLINK_KEY=VALUE]...

        %s
        An argument overrides the environment (mysql.password is JOB_MYSQL_PASSWORD),
        which overrides the file.
        Exit status: 0 done, 1 failed while running, 2 refused before starting.
        """
        .formatted(summary, OptionHelp.text(options));
  }

  /** The option table of the job's page under docs. */
  @Internal
  public String optionTable() {
    return OptionHelp.markdown(options);
  }

  /**
   * Ends the process if it exists to run this command: the job's {@code main} is the only caller
   * from outside this package, or Flink's command-line client called it. In a JobManager or a test,
   * {@code main} runs on somebody else's JVM and may only throw.
   */
  @SuppressWarnings("SystemExitOutsideMain")
  private static void exitIfOurs(int status) {
    long foreign =
        callers().stream().filter(name -> !name.startsWith(Command.class.getPackageName())).count();
    if (foreign == 1 || isInFlinksClient()) {
      System.exit(status);
    }
  }

  private static boolean isInFlinksClient() {
    List<String> callers = callers();
    return callers.get(callers.size() - 1).equals("org.apache.flink.client.cli.CliFrontend");
  }

  private static List<String> callers() {
    return StackWalker.getInstance()
        .walk(frames -> frames.map(StackWalker.StackFrame::getClassName).toList());
  }
}
