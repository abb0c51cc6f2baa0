package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.sql.dialect.Dialect;
import dev.flinkmysql.sql.dialect.InvisibleColumns;
import dev.flinkmysql.sql.dialect.LookupKeys;
import dev.flinkmysql.sql.dialect.PartitionRewrite;
import dev.flinkmysql.sql.script.InsertClause;
import dev.flinkmysql.sql.script.OldOptions;
import dev.flinkmysql.sql.script.Passwords;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import dev.flinkmysql.sql.script.WideDecimals;
import dev.flinkmysql.sql.usage.Usage;
import java.io.PrintStream;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** The first pass through a script. It declares and plans everything, and starts no job. */
final class Rehearsal {
  private final Environments environments;

  /** Here views and computed columns have the types that they would have without exact integers. */
  private final Environments ordinary;

  private final StreamJob stream;
  private final Passwords passwords;
  private final InvisibleColumns invisibleColumns;
  private final BiFunction<Statement, Throwable, String> explain;
  private final PrintStream out;
  private final ModeChooser modes;
  private final Views views;
  private final Dialect dialect = new Dialect();
  private final Settings settings = new Settings();
  private final Set<String> narrowTables = new HashSet<>();

  /** Streaming INSERTs are added to {@code stream}. */
  Rehearsal(
      Environments environments,
      StreamJob stream,
      Passwords passwords,
      InvisibleColumns invisibleColumns,
      BiFunction<Statement, Throwable, String> explain,
      Options options,
      PrintStream out) {
    this.environments = environments;
    this.ordinary = environments.withoutDeclarations();
    this.stream = stream;
    this.passwords = passwords;
    this.invisibleColumns = invisibleColumns;
    this.explain = explain;
    this.out = out;
    this.modes = new ModeChooser(environments, options.get(SqlOptions.ACCEPT_DUPLICATES));
    this.views = new Views(environments);
  }

  Step rehearse(Statement typed) {
    Statement statement = passwords.hide(typed);
    try {
      statement = modern(statement);
      Kind kind = Kind.of(statement);
      if (kind == Kind.SETTING) {
        settings.apply(statement);
        return plan(statement, kind);
      }
      TableEnvironment tables = environments.get(plain());
      Statement visible =
          PartitionRewrite.rewrite(
              invisibleColumns.removeFromStars(statement, tables),
              tables,
              insert -> environments.connectors().target(optionsOf(insert)).isPresent());
      Dialect.Rewritten rewritten = dialect.rewrite(visible, tables, () -> ordinary.get(plain()));
      Statement exact = rewritten.exact();
      Step step = plan(exact, kind);
      if (kind == Kind.DECLARATION) {
        ordinary.declare(rewritten.ordinary());
      }
      views.note(step);
      step = kind == Kind.INSERT ? step.reading(views.readBy(step)) : step;
      if (step.isStreamingInsert()) {
        stream.add(step, statement, environments, dialect.hasWidened(visible, exact));
      }
      return step;
    } catch (RuntimeException e) {
      throw new Refusal(explain.apply(statement, e));
    }
  }

  /** In place of {@link #rehearse}: declares tables, but plans no query, which could need Kafka. */
  List<Usage.Written> targets(Statement statement) {
    Kind kind = Kind.of(statement);
    if (kind == Kind.SETTING || kind == Kind.DECLARATION) {
      rehearse(statement);
    }
    try {
      return kind != Kind.INSERT
          ? List.of()
          : StatementPlanner.inserts(statement).stream()
              .flatMap(insert -> environments.connectors().target(optionsOf(insert)).stream())
              .toList();
    } catch (RuntimeException e) {
      throw new Refusal(explain.apply(passwords.hide(statement), e));
    }
  }

  /** Flink's public API shows the options of a temporary table only as text. */
  private Map<String, String> optionsOf(InsertClause insert) {
    String name = insert.name().stream().map(Token::text).collect(Collectors.joining("."));
    TableResult shown = environments.get(plain()).executeSql("SHOW CREATE TABLE " + name);
    return new Statement(name, 1, shown.collect().next().getFieldAs(0)).optionValues();
  }

  private Step plan(Statement statement, Kind kind) {
    Setup plain = plain();
    switch (kind) {
      // Flink objects to a malformed value here.
      case SETTING -> environments.requested(settings.values()).get(ExecutionOptions.RUNTIME_MODE);
      case DECLARATION -> {
        WideDecimals.of(statement).ifPresent(wide -> narrowTables.add(wide.table()));
        environments.declare(statement);
        environments.get(plain);
      }
      case INFORMATION -> environments.get(plain).executeSql(statement.sql());
      case EXPLAIN, QUERY, INSERT -> {
        Set<String> widened =
            StatementPlanner.inserts(statement).stream()
                .map(insert -> insert.name().get(insert.name().size() - 1).value())
                .filter(narrowTables::contains)
                .collect(Collectors.toSet());
        try {
          return modes.decide(statement, kind, Setup.plain(settings.values(), widened));
        } catch (RuntimeException e) {
          LookupKeys.explain(e, statement, environments.get(plain));
          throw e;
        }
      }
    }
    return new Step(statement, kind, plain);
  }

  private Setup plain() {
    return Setup.plain(settings.values(), Set.of());
  }

  private Statement modern(Statement statement) {
    Statement modern = OldOptions.modernise(statement).orElse(null);
    if (modern == null) {
      return statement;
    }
    for (List<String> key : environments.connectors().keys(modern.optionValues())) {
      modern = OldOptions.withKey(modern, key);
    }
    out.printf(
        "%s: Flink 1.10 options. Today this is written:%n%s;%n",
        modern.place(), Passwords.display(modern.sql()));
    return modern;
  }
}
