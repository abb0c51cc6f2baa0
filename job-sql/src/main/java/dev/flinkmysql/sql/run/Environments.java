package dev.flinkmysql.sql.run;

import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_UID_GENERATION;
import static org.apache.flink.table.api.config.TableConfigOptions.LOCAL_TIME_ZONE;
import static org.apache.flink.table.api.config.TableConfigOptions.TABLE_DML_SYNC;

import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.sql.dialect.ExactFunctions;
import dev.flinkmysql.sql.dialect.ServerFailures;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.tables.Connectors;
import dev.flinkmysql.sql.usage.Usage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.api.config.ExecutionConfigOptions.UidGeneration;

/**
 * The TableEnvironments of one pass through a script.
 *
 * <p>One is not enough. A TableEnvironment is in batch or in streaming mode for good, and keeps
 * every setting that it was ever given, while a script mixes both modes and may RESET. So each
 * {@link Setup} gets its own. They share no tables or views: before one is used, it executes the
 * script's CREATE, USE and ADD JAR statements that it has not seen yet. Those change nothing in
 * MySQL, so they can be executed any number of times.
 */
final class Environments {
  private final Configuration base;
  private final Connectors connectors;
  private final Consumer<TableEnvironment> functions;

  /** Turns Flink's own environment into the one that receives a setup's jobs. */
  private final BiFunction<Setup, StreamExecutionEnvironment, StreamExecutionEnvironment>
      destination;

  private final List<Statement> declarations = new ArrayList<>();
  private final Map<Setup, TableEnvironment> environments = new HashMap<>();
  private final Map<Setup, Integer> declarationsSeen = new HashMap<>();
  private boolean hasStreamingViews;

  Environments(
      Configuration base,
      Connectors connectors,
      Consumer<TableEnvironment> functions,
      BiFunction<Setup, StreamExecutionEnvironment, StreamExecutionEnvironment> destination) {
    this.base = base;
    this.connectors = connectors;
    this.functions = functions;
    this.destination = destination;
  }

  /** Environments like these, which get declarations of their own. */
  Environments withoutDeclarations() {
    return new Environments(base, connectors, functions, destination);
  }

  Connectors connectors() {
    return connectors;
  }

  void declare(Statement declaration) {
    declarations.add(declaration);
  }

  /** Whether batch mode has rejected a declaration, as it does a view of an unbounded table. */
  boolean hasStreamingViews() {
    return hasStreamingViews;
  }

  /** The setup's environment, with all that has been declared so far. */
  TableEnvironment get(Setup setup) {
    TableEnvironment tables = environments.computeIfAbsent(setup, this::create);
    connectors.watch(new Usage(""));
    for (int i = declarationsSeen.getOrDefault(setup, 0); i < declarations.size(); i++) {
      try {
        Declarations.execute(declarations.get(i), tables, setup, connectors);
      } catch (RuntimeException e) {
        ServerFailures.rethrow(e);
        if (!setup.batch()) {
          throw e;
        }
        // Batch mode may lack a declaration only if streaming mode accepts it. If not, this throws.
        get(Setup.plain(setup.settings(), setup.widened()));
        hasStreamingViews = true;
      }
    }
    declarationsSeen.put(setup, declarations.size());
    return tables;
  }

  /** An environment for one use, as if the script lacked that declaration and what builds on it. */
  TableEnvironment without(Statement lacking, Setup setup) {
    TableEnvironment tables = create(setup);
    connectors.watch(new Usage(""));
    for (Statement declaration : declarations) {
      try {
        if (!declaration.equals(lacking)) {
          Declarations.execute(declaration, tables, setup, connectors);
        }
      } catch (RuntimeException buildsOnIt) {
        ServerFailures.rethrow(buildsOnIt);
      }
    }
    return tables;
  }

  /**
   * Starts to note what the statement does with its tables.
   *
   * @param origin the first part of the names of its exactly-once sinks
   */
  StatementPlanner planner(Statement statement, TableEnvironment tables, String origin) {
    Usage usage = new Usage(origin);
    connectors.watch(usage);
    return new StatementPlanner(statement, tables, usage);
  }

  /** What the script, the command line or the cluster asks for, in that order, and then UTC. */
  ReadableConfig requested(Map<String, String> settings) {
    return flink(settings).getConfiguration();
  }

  private StreamExecutionEnvironment flink(Map<String, String> settings) {
    Configuration config = new Configuration(base);
    config.addAll(Configuration.fromMap(settings));
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(config);
    // Flink's default is the JVM's zone, with which a result would depend on the machine.
    FlinkDefaults.apply(env, new Configuration().set(LOCAL_TIME_ZONE, "UTC"));
    return env;
  }

  private static Configuration tableSettings(ReadableConfig all) {
    Map<String, String> settings = new HashMap<>(all.toMap());
    settings.keySet().removeIf(key -> !key.startsWith("table."));
    return Configuration.fromMap(settings);
  }

  private TableEnvironment create(Setup setup) {
    TableEnvironment tables =
        StreamTableEnvironment.create(
            destination.apply(setup, flink(setup.settings())),
            setup.batch()
                ? EnvironmentSettings.inBatchMode()
                : EnvironmentSettings.inStreamingMode());
    // The planner reads some of its settings only from here.
    tables.getConfig().addConfiguration(tableSettings(requested(setup.settings())));
    // The runner does the waiting, and gives operators their ids.
    tables.getConfig().set(TABLE_DML_SYNC, false);
    tables.getConfig().set(TABLE_EXEC_UID_GENERATION, UidGeneration.DISABLED);
    connectors.install(tables);
    ExactFunctions.register(tables);
    functions.accept(tables);
    return tables;
  }
}
