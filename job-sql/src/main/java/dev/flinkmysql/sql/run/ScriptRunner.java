package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.sql.SqlOptions;
import dev.flinkmysql.sql.jdbc.MySqlTables;
import dev.flinkmysql.sql.script.OldOptions;
import dev.flinkmysql.sql.script.Passwords;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.WideDecimals;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.ThrowingRunnable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Goes through a script twice. The rehearsal declares and plans everything and starts no job, so a
 * mistake in the last line is refused before the first has written a row.
 */
public final class ScriptRunner {
  private static final Logger LOG = LoggerFactory.getLogger(ScriptRunner.class);

  private interface Step extends ThrowingRunnable<InterruptedException> {}

  private final Options options;
  private final PrintStream out;
  private final Passwords passwords = new Passwords();
  private final Settings settings = new Settings();
  private final Set<String> narrowTables = new HashSet<>();
  private final MySqlTables connectors;
  private final Environments rehearsal;
  private final Environments live;
  private final Planner planner;
  private final Jobs jobs;

  public ScriptRunner(Options options, Consumer<TableEnvironment> functions, PrintStream out) {
    this.options = options;
    this.out = out;
    MySql mysql = options.find(MySqlOptions.URL).map(url -> MySql.from(options)).orElse(null);
    if (mysql != null) {
      mysql.check(connection -> true);
    }
    Configuration flink = Embedded.configuration(options);
    connectors = new MySqlTables(mysql, passwords::reveal);
    rehearsal = new Environments(flink, connectors, functions);
    live = new Environments(flink, connectors, functions);
    planner = new Planner(rehearsal, options.get(SqlOptions.ACCEPT_DUPLICATES));
    jobs = new Jobs(live, out, this::explain);
  }

  public void run(List<Statement> script) throws InterruptedException {
    List<Step> steps = new ArrayList<>();
    for (Statement typed : script) {
      Statement statement = modern(passwords.hide(typed));
      Kind kind = Kind.of(statement);
      if (kind == Kind.SETTING) {
        settings.apply(statement);
      }
      try {
        steps.add(rehearse(statement, kind));
      } catch (RuntimeException e) {
        throw new Refusal(explain(statement, e));
      }
    }
    try {
      for (Step step : steps) {
        step.run();
      }
      jobs.awaitStreams();
    } finally {
      jobs.cancelStreams();
    }
  }

  private Step rehearse(Statement statement, Kind kind) {
    Setup plain = Setup.plain(settings.values(), Set.of());
    return switch (kind) {
      case SETTING -> {
        rehearsal.requestedMode(settings.values()); // Flink objects to a malformed value here.
        yield () -> {};
      }
      case DECLARATION -> {
        BiConsumer<TableEnvironment, Setup> declaration = declaration(statement);
        rehearsal.declare(declaration);
        rehearsal.get(plain);
        yield () -> live.declare(declaration);
      }
      case INFORMATION -> {
        rehearsal.get(plain).executeSql(statement.sql());
        yield () -> jobs.run(statement, kind, plain);
      }
      case EXPLAIN, QUERY, INSERT -> {
        Set<String> widened =
            InsertTargets.of(statement, rehearsal.get(plain)).keySet().stream()
                .map(ObjectIdentifier::getObjectName)
                .filter(narrowTables::contains)
                .collect(Collectors.toSet());
        Setup setup = planner.decide(statement, kind, Setup.plain(settings.values(), widened));
        yield () -> jobs.run(statement, kind, setup);
      }
    };
  }

  /**
   * The stock JDBC catalog would go round the wrappers, and another kind would be changed twice.
   */
  private BiConsumer<TableEnvironment, Setup> declaration(Statement statement) {
    if (!statement.startsWith("CREATE", "CATALOG")) {
      Optional<WideDecimals> wide = WideDecimals.of(statement);
      wide.ifPresent(w -> narrowTables.add(w.table()));
      return (tables, setup) ->
          tables.executeSql(
              wide.filter(w -> setup.widened().contains(w.table()))
                  .map(WideDecimals::ddl)
                  .orElse(statement)
                  .sql());
    }
    Map<String, String> given = statement.optionValues();
    if (!"jdbc".equals(given.remove("type")) || !given.containsKey("base-url")) {
      throw new Refusal(
          "CREATE CATALOG needs 'type' = 'jdbc' and the 'base-url' of a MySQL server.");
    }
    String database = Optional.ofNullable(given.remove("default-database")).orElse("");
    String url = String.valueOf(given.remove("base-url"));
    given.put(
        "url",
        url.replaceFirst("^(.*?//[^/?]*)/?(?=\\?|$)", "$1/" + Matcher.quoteReplacement(database)));
    String name =
        statement.tokens().get(statement.startsWith("CREATE", "CATALOG", "IF") ? 5 : 2).value();
    return (tables, setup) -> connectors.addCatalog(tables, name, given);
  }

  private Statement modern(Statement statement) {
    Statement modern = OldOptions.modernise(statement).orElse(null);
    if (modern == null) {
      return statement;
    }
    try {
      for (List<String> key : connectors.keys(modern.optionValues())) {
        modern = OldOptions.withKey(modern, key);
      }
    } catch (RuntimeException e) {
      throw new Refusal(explain(statement, e));
    }
    out.printf(
        "%s: Flink 1.10 options. Today this is written:%n%s;%n",
        modern.place(), Passwords.display(modern.sql()));
    return modern;
  }

  private String explain(Statement statement, Throwable failure) {
    LOG.info("{}", mask(ExceptionUtils.stringifyException(failure)));
    return mask(Errors.explain(statement, failure));
  }

  private String mask(String text) {
    return options.mask(passwords.mask(text));
  }
}
