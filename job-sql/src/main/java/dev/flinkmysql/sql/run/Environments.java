package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.jdbc.MySqlTables;
import dev.flinkmysql.sql.jdbc.Usage;
import dev.flinkmysql.sql.script.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.api.config.TableConfigOptions;

/**
 * A table environment for each setup, because Flink fixes an environment's mode for good and never
 * takes a setting back. Each is told the script's declarations, which change nothing outside it.
 */
final class Environments {
  private final Configuration base;
  private final MySqlTables connectors;
  private final Consumer<TableEnvironment> functions;
  private final List<BiConsumer<TableEnvironment, Setup>> declarations = new ArrayList<>();
  private final Map<Setup, TableEnvironment> environments = new HashMap<>();
  private final Map<Setup, Integer> told = new HashMap<>();
  private boolean hasStreamingViews;

  Environments(Configuration base, MySqlTables connectors, Consumer<TableEnvironment> functions) {
    this.base = base;
    this.connectors = connectors;
    this.functions = functions;
  }

  void declare(BiConsumer<TableEnvironment, Setup> declaration) {
    declarations.add(declaration);
  }

  /** Whether batch mode has rejected a declaration, as it does a view of an unbounded table. */
  boolean hasStreamingViews() {
    return hasStreamingViews;
  }

  TableEnvironment get(Setup setup) {
    TableEnvironment tables = environments.computeIfAbsent(setup, this::create);
    connectors.watch(new Usage(Map.of()));
    for (int i = told.getOrDefault(setup, 0); i < declarations.size(); i++) {
      try {
        declarations.get(i).accept(tables, setup);
      } catch (RuntimeException e) {
        if (!setup.batch()) {
          throw e;
        }
        hasStreamingViews = true;
      }
    }
    told.put(setup, declarations.size());
    return tables;
  }

  /** Starts to note what the statement does with its tables. */
  Usage watch(Statement statement, TableEnvironment tables) {
    Usage usage = new Usage(InsertTargets.of(statement, tables));
    connectors.watch(usage);
    return usage;
  }

  /** The mode that the script, the command line or the cluster asks for. */
  RuntimeExecutionMode requestedMode(Map<String, String> settings) {
    return flink(settings)
        .getConfiguration()
        .getOptional(ExecutionOptions.RUNTIME_MODE)
        .orElse(RuntimeExecutionMode.AUTOMATIC);
  }

  private StreamExecutionEnvironment flink(Map<String, String> settings) {
    Configuration config = new Configuration(base);
    config.addAll(Configuration.fromMap(settings));
    return StreamExecutionEnvironment.getExecutionEnvironment(config);
  }

  private TableEnvironment create(Setup setup) {
    StreamExecutionEnvironment env = flink(setup.settings());

    setup.recovery().configure(env);
    TableEnvironment tables =
        StreamTableEnvironment.create(
            env,
            setup.batch()
                ? EnvironmentSettings.inBatchMode()
                : EnvironmentSettings.inStreamingMode());
    // The runner does the waiting.
    tables.getConfig().set(TableConfigOptions.TABLE_DML_SYNC, false);
    connectors.install(tables);
    functions.accept(tables);
    return tables;
  }
}
