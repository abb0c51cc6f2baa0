package dev.flinkmysql.sql.tables;

import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.TABLE_NAME;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.URL;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_BUFFER_CAPACITY;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_KEY_ORDERED;
import static org.apache.flink.table.api.config.OptimizerConfigOptions.TABLE_OPTIMIZER_NONDETERMINISTIC_UPDATE_STRATEGY;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.join.connector.JdbcTableLookup;
import dev.flinkmysql.sql.dialect.InvisibleColumns;
import dev.flinkmysql.sql.kafka.KafkaTables;
import dev.flinkmysql.sql.usage.Usage;
import dev.flinkmysql.twopc.connector.MySql2pcFactory;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.config.OptimizerConfigOptions.NonDeterministicUpdateStrategy;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.module.Module;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the connector of every table: Flink asks a module before it looks for a factory. JDBC and
 * Kafka tables get this project's, and any other its own.
 */
@Internal
public final class Connectors
    implements Module, DynamicTableSourceFactory, DynamicTableSinkFactory {
  private static final Set<String> MYSQL_SINKS =
      Set.of(JdbcOptions.CONNECTOR, MySql2pcFactory.IDENTIFIER);

  private final @Nullable MySql configured;
  private final UnaryOperator<Map<String, String>> revealPasswords;
  private final TableCache definitions = new TableCache();
  private final JdbcTables jdbc;
  private final KafkaTables kafka;
  private final InvisibleColumns invisibleColumns;
  private Usage usage = new Usage("");
  private Snapshots snapshots = new Snapshots(usage);

  public Connectors(
      @Nullable MySql configured,
      UnaryOperator<Map<String, String>> revealPasswords,
      KafkaTables kafka,
      InvisibleColumns invisibleColumns) {
    this.invisibleColumns = invisibleColumns;
    this.kafka = kafka;
    this.configured = configured;
    this.revealPasswords = revealPasswords;
    this.jdbc = new JdbcTables(configured, definitions);
  }

  /** Has Flink ask this class for every connector, and adds the catalog {@code mysql}. */
  public void install(TableEnvironment tables) {
    TableConfig config = tables.getConfig();
    config.set(
        TABLE_EXEC_ASYNC_LOOKUP_BUFFER_CAPACITY,
        config
            .getOptional(TABLE_EXEC_ASYNC_LOOKUP_BUFFER_CAPACITY)
            .orElse(JdbcTableLookup.BUFFER_CAPACITY));
    // Flink's own remedies for a lookup on a changelog cannot ask for many keys in one query. The
    // class Mending makes such a lookup right instead, and reads the user's own setting.
    config.set(
        TABLE_OPTIMIZER_NONDETERMINISTIC_UPDATE_STRATEGY, NonDeterministicUpdateStrategy.IGNORE);
    config.set(TABLE_EXEC_ASYNC_LOOKUP_KEY_ORDERED, false);
    tables.loadModule("mysql", this);
    if (configured != null) {
      addCatalog(tables, "mysql", Map.of(URL.key(), configured.address()));
    }
  }

  /** {@code account} holds a table's options {@code url}, {@code username} and {@code password}. */
  @SuppressWarnings("deprecation") // Its successor takes options only, and no catalog object.
  public void addCatalog(TableEnvironment tables, String name, Map<String, String> account) {
    MySql mysql = jdbc.account(Configuration.fromMap(revealPasswords.apply(account)));
    tables.registerCatalog(
        name,
        new MySqlCatalog(
            name, mysql, account, definitions, () -> usage, invisibleColumns, tables.getConfig()));
  }

  /** The keys in MySQL of the table that these options name. None if it is missing. */
  public List<List<String>> keys(Map<String, String> tableOptions) {
    return jdbc.find(revealPasswords.apply(tableOptions)).map(MySqlCatalog::keys).orElse(List.of());
  }

  /** The account and table that these options name. Empty for a table outside MySQL. */
  public Optional<Usage.Written> target(Map<String, String> tableOptions) {
    if (!MYSQL_SINKS.contains(tableOptions.getOrDefault(FactoryUtil.CONNECTOR.key(), ""))) {
      return Optional.empty();
    }
    Configuration options = JdbcOptions.validated(revealPasswords.apply(tableOptions));
    MySql mysql = jdbc.account(options);
    TableName name = TableName.parse(options.get(TABLE_NAME), mysql.database());
    return Optional.of(new Usage.Written(mysql, name, null));
  }

  /** Notes in {@code next} what is planned from now on. */
  public void watch(Usage next) {
    usage = next;
    snapshots = new Snapshots(next);
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context masked) {
    Context context = revealed(masked);
    if (connector(context).equals(JdbcOptions.CONNECTOR)) {
      return jdbc.source(context, usage, snapshots);
    }
    usage.noteOrigin(context.getObjectIdentifier(), context.getCatalogTable());
    if (KafkaTables.serves(connector(context))) {
      return kafka.source(context, usage, () -> homeOfDeadLetters(usage));
    }
    return FactoryUtil.createDynamicTableSource(
        null,
        context.getObjectIdentifier(),
        context.getCatalogTable(),
        context.getEnrichmentOptions(),
        context.getConfiguration(),
        context.getClassLoader(),
        context.isTemporary());
  }

  /** The job's own database, or else that of the statement's first target in MySQL. */
  public @Nullable MySql homeOfDeadLetters(Usage statement) {
    return configured != null
        ? configured
        : statement.written().stream().map(Usage.Written::mysql).findFirst().orElse(null);
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context masked) {
    Context context = revealed(masked);
    ResolvedCatalogTable table = context.getCatalogTable();
    boolean hasKey = context.getPrimaryKeyIndexes().length > 0;
    usage.noteSink(context.getObjectIdentifier(), table.getOptions(), hasKey);
    if (MYSQL_SINKS.contains(connector(context))) {
      return jdbc.sink(context, usage);
    }
    return FactoryUtil.createDynamicTableSink(
        null,
        context.getObjectIdentifier(),
        KafkaTables.serves(connector(context))
            ? table.copy(KafkaTables.sinkOptions(context))
            : table,
        context.getEnrichmentOptions(),
        context.getConfiguration(),
        context.getClassLoader(),
        context.isTemporary());
  }

  private Context revealed(Context context) {
    ResolvedCatalogTable table = context.getCatalogTable();
    return new FactoryUtil.DefaultDynamicTableContext(
        context.getObjectIdentifier(),
        table.copy(revealPasswords.apply(table.getOptions())),
        context.getEnrichmentOptions(),
        context.getConfiguration(),
        context.getClassLoader(),
        context.isTemporary());
  }

  private static String connector(Context context) {
    return context.getCatalogTable().getOptions().getOrDefault(FactoryUtil.CONNECTOR.key(), "");
  }

  @Override
  public Optional<DynamicTableSourceFactory> getTableSourceFactory() {
    return Optional.of(this);
  }

  @Override
  public Optional<DynamicTableSinkFactory> getTableSinkFactory() {
    return Optional.of(this);
  }

  @Override
  public String factoryIdentifier() {
    return JdbcOptions.CONNECTOR;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }
}
