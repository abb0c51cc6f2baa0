package dev.flinkmysql.sql.jdbc;

import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.PASSWORD;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.TABLE_NAME;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.URL;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.USERNAME;
import static org.apache.flink.table.api.config.TableConfigOptions.LOCAL_TIME_ZONE;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.jdbc.core.table.JdbcDynamicTableFactory;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.module.Module;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Makes the source or sink of every table: Flink asks a module before it looks for a connector.
 * {@code 'connector' = 'jdbc'} gets the wrappers of this package, and any other its own factory.
 */
public final class MySqlTables
    implements Module, DynamicTableSourceFactory, DynamicTableSinkFactory {
  private static final String JDBC = "jdbc";
  private static final Set<String> KEEP_NOTHING = Set.of("print", "blackhole");

  private final @Nullable MySql configured;
  private final UnaryOperator<Map<String, String>> revealPasswords;
  private final Map<List<?>, Table> checked = new HashMap<>();
  private final Set<Map<String, String>> checkedTopics = new HashSet<>();
  private Usage usage = new Usage(Map.of());

  public MySqlTables(
      @Nullable MySql configured, UnaryOperator<Map<String, String>> revealPasswords) {
    this.configured = configured;
    this.revealPasswords = revealPasswords;
  }

  /** Takes over the JDBC tables, adds the catalog {@code mysql}, and makes UTC the default zone. */
  public void install(TableEnvironment tables) {
    TableConfig config = tables.getConfig();
    config.set(LOCAL_TIME_ZONE, config.getOptional(LOCAL_TIME_ZONE).orElse("UTC"));
    tables.loadModule("mysql", this);
    if (configured != null) {
      addCatalog(tables, "mysql", Map.of(URL.key(), configured.address()));
    }
  }

  /** {@code account} holds a table's options {@code url}, {@code username} and {@code password}. */
  @SuppressWarnings("deprecation") // Its successor takes options only, and no catalog object.
  public void addCatalog(TableEnvironment tables, String name, Map<String, String> account) {
    MySql mysql = server(Configuration.fromMap(revealPasswords.apply(account)));
    tables.registerCatalog(name, new MySqlCatalog(name, mysql, account, () -> usage));
  }

  /** The keys in MySQL of the table that these options name. None if it is missing. */
  public List<List<String>> keys(Map<String, String> tableOptions) {
    Configuration options = Configuration.fromMap(revealPasswords.apply(tableOptions));
    FactoryUtil.validateFactoryOptions(this, options);
    MySql mysql = server(options);
    TableName name = TableName.parse(options.get(TABLE_NAME), mysql.database());
    return mysql
        .check(connection -> Table.find(connection, name))
        .map(MySqlCatalog::keys)
        .orElse(List.of());
  }

  /** Notes in {@code next} what is planned from now on. */
  public void watch(Usage next) {
    usage = next;
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    ResolvedCatalogTable table = revealed(context);
    usage.sources.add(context.getObjectIdentifier());
    if (connector(table).endsWith("kafka") && !checkedTopics.contains(table.getOptions())) {
      KafkaCheck.require(table.getOptions());
      checkedTopics.add(table.getOptions());
    }
    if (!connector(table).equals(JDBC)) {
      return FactoryUtil.createDynamicTableSource(
          null,
          context.getObjectIdentifier(),
          table,
          context.getEnrichmentOptions(),
          context.getConfiguration(),
          context.getClassLoader(),
          context.isTemporary());
    }
    Configuration options = validated(table);
    MySql mysql = server(options);
    Table source = require(mysql, options, Privilege.SELECT);
    usage.read.add(source.name().toString());
    return new TableSource(mysql, new Fields(source.name(), fields(context, source)), options);
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    ResolvedCatalogTable table = revealed(context);
    String connector = connector(table);
    List<Integer> key = Arrays.stream(context.getPrimaryKeyIndexes()).boxed().toList();
    boolean upserts =
        !key.isEmpty() && (connector.equals(JDBC) || connector.equals("upsert-kafka"));
    usage.everySinkUpserts &= upserts;
    if (!upserts && !KEEP_NOTHING.contains(connector)) {
      usage.keyless.add(context.getObjectIdentifier().getObjectName());
    }
    if (!connector.equals(JDBC)) {
      return FactoryUtil.createDynamicTableSink(
          null,
          context.getObjectIdentifier(),
          table,
          context.getEnrichmentOptions(),
          context.getConfiguration(),
          context.getClassLoader(),
          context.isTemporary());
    }
    Configuration options = validated(table);
    MySql mysql = server(options);
    Table target =
        upserts
            ? require(mysql, options, Privilege.SELECT, Privilege.INSERT, Privilege.UPDATE)
            : require(mysql, options, Privilege.INSERT);
    usage.written.add(target.name().toString());
    return new TableSink(mysql, target, fields(context, target), key, options);
  }

  /** The configured account serves a table that names none, but only on the configured server. */
  private MySql server(Configuration options) {
    String url = options.get(URL);
    MySql mysql;
    if (configured != null
        && !options.contains(USERNAME)
        && url.split("\\?", 2)[0].equals(configured.address())) {
      mysql = url.contains("?") ? configured.at(url) : configured;
    } else if (options.contains(USERNAME) || url.contains("user=") || url.contains("@")) {
      mysql = MySql.of(url, options.get(USERNAME), options.get(PASSWORD));
    } else {
      throw new Refusal("This table needs the options 'username' and 'password'.");
    }
    // The server decodes every character set right, and the driver does not.
    return mysql.with("characterSetResults", "UTF-8");
  }

  /** Flink asks for a table several times while it plans one statement. */
  private Table require(MySql mysql, Configuration options, Privilege... privileges) {
    TableName name = TableName.parse(options.get(TABLE_NAME), mysql.database());
    return checked.computeIfAbsent(
        List.of(mysql.address(), mysql.properties(), name, List.of(privileges)),
        unused ->
            mysql.check(
                connection -> {
                  Table table = Table.require(connection, name);
                  Privilege.require(connection, table, privileges);
                  return table;
                }));
  }

  private static List<Field> fields(Context context, Table table) {
    return ((RowType) context.getPhysicalRowDataType().getLogicalType())
        .getFields().stream()
            .map(
                field ->
                    new Field(
                        table.name(),
                        table
                            .column(field.getName())
                            .orElseThrow(
                                () ->
                                    new Refusal(
                                        "%s has no column `%s` in MySQL."
                                            .formatted(table.name(), field.getName()))),
                        field.getType()))
            .toList();
  }

  /** Takes the stock connector's options, and gives its older cache options their new names. */
  private Configuration validated(ResolvedCatalogTable table) {
    Map<String, String> values = new HashMap<>(table.getOptions());
    values.remove(FactoryUtil.CONNECTOR.key());
    Configuration options = Configuration.fromMap(values);
    FactoryUtil.validateFactoryOptions(this, options);
    Set<String> known = new HashSet<>(Set.of(URL.key(), TABLE_NAME.key()));
    optionalOptions().forEach(option -> known.add(option.key()));
    FactoryUtil.validateUnconsumedKeys(JDBC, values.keySet(), known);
    long partitionOptions =
        values.keySet().stream().filter(k -> k.startsWith("scan.partition.")).count();
    if (partitionOptions % 4 != 0) {
      throw new Refusal(
          "Give all or none of scan.partition.column, num, lower-bound and upper-bound.");
    }
    if (values.containsKey("lookup.cache.max-rows")) {
      values.put("lookup.cache", "PARTIAL");
      values.put("lookup.partial-cache.max-rows", values.get("lookup.cache.max-rows"));
      values.put(
          "lookup.partial-cache.expire-after-write",
          values.getOrDefault("lookup.cache.ttl", "10 s"));
      values.put(
          "lookup.partial-cache.cache-missing-key",
          values.getOrDefault("lookup.cache.caching-missing-key", "true"));
    }
    return Configuration.fromMap(values);
  }

  private ResolvedCatalogTable revealed(Context context) {
    return context
        .getCatalogTable()
        .copy(revealPasswords.apply(context.getCatalogTable().getOptions()));
  }

  private static String connector(ResolvedCatalogTable table) {
    return table.getOptions().getOrDefault(FactoryUtil.CONNECTOR.key(), "");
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
    return JDBC;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return new JdbcDynamicTableFactory().requiredOptions();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return new JdbcDynamicTableFactory().optionalOptions();
  }
}
