package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.FlinkTypes;
import dev.flinkmysql.sql.dialect.Dialect;
import dev.flinkmysql.sql.dialect.InvisibleColumns;
import dev.flinkmysql.sql.usage.Usage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.jdbc.JdbcConnectionOptions;
import org.apache.flink.connector.jdbc.core.database.catalog.AbstractJdbcCatalog;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.types.DataType;

/** A server's tables and views, with Flink types that hold their values. */
final class MySqlCatalog extends AbstractJdbcCatalog {
  private final MySql mysql;
  private final Map<String, String> account;
  private final Supplier<Usage> usage;
  private final TableCache definitions;
  private final InvisibleColumns invisibleColumns;
  private final Function<Column, DataType> targetType;
  private final List<String> databases;

  MySqlCatalog(
      String name,
      MySql mysql,
      Map<String, String> account,
      TableCache definitions,
      Supplier<Usage> usage,
      InvisibleColumns invisibleColumns,
      ReadableConfig flink) {
    // The base class only supplies the answers of a read-only catalog, and never connects.
    super(
        MySqlCatalog.class.getClassLoader(),
        name,
        mysql.database(),
        "jdbc:mysql://unused",
        JdbcConnectionOptions.getBriefAuthProperties("unused", "unused"));
    this.mysql = mysql;
    this.account = account;
    this.definitions = definitions;
    this.usage = usage;
    this.invisibleColumns = invisibleColumns;
    // A savepoint of format 1 is restored without exact integers, and has the types of that time.
    this.targetType =
        flink.get(Dialect.EXACT_INTEGERS) ? FlinkTypes::ofRoundingTarget : FlinkTypes::ofTarget;
    this.databases = names("SHOW DATABASES");
  }

  @Override
  public void open() {}

  /** The catalog has no factory, so that Flink asks {@link Connectors} for one. */
  @Override
  public Optional<Factory> getFactory() {
    return Optional.empty();
  }

  @Override
  public List<String> listDatabases() {
    return databases;
  }

  @Override
  public List<String> listTables(String database) {
    return names("SHOW TABLES FROM " + Sql.quote(database));
  }

  @Override
  public boolean tableExists(ObjectPath path) {
    return find(path).isPresent();
  }

  @Override
  public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
    Table table = find(path).orElseThrow(() -> new TableNotExistException(getName(), path));
    ObjectIdentifier id =
        ObjectIdentifier.of(getName(), path.getDatabaseName(), path.getObjectName());
    List<String> inserted = usage.get().insertedColumns(id).orElse(null);
    // As in MySQL, an invisible column is left out unless it is named. An INSERT that lists no
    // columns names none.
    boolean listsNone = inserted != null && inserted.isEmpty();
    List<Column> columns =
        table.columns().stream()
            .filter(c -> !c.invisible() || (!listsNone && invisibleColumns.isNamed(c.name())))
            .toList();
    List<String> used =
        inserted == null || listsNone ? columns.stream().map(Column::name).toList() : inserted;
    // An INSERT may leave out an AUTO_INCREMENT key. With no other key, its rows are appended.
    List<String> key = keys(table).stream().filter(used::containsAll).findFirst().orElse(List.of());
    Schema.Builder schema = Schema.newBuilder();
    for (Column column : columns) {
      DataType plain = inserted == null ? FlinkTypes.of(column) : targetType.apply(column);
      DataType type = key.contains(column.name()) ? plain.notNull() : plain;
      if (column.invisible()) {
        invisibleColumns.declare(schema, column.name(), type);
      } else {
        schema.column(column.name(), type);
      }
    }
    if (!key.isEmpty()) {
      schema.primaryKey(key);
    }
    Map<String, String> options = new HashMap<>(account);
    options.put("connector", "jdbc");
    options.put("table-name", table.name().sql());
    return CatalogTable.newBuilder().schema(schema.build()).options(options).build();
  }

  /**
   * The unique keys of whole, plain NOT NULL columns, which Flink can declare. The primary key is
   * first.
   */
  static List<List<String>> keys(Table table) {
    return table.uniqueKeys().stream()
        .filter(key -> table.keyOn(key.columns()).isPresent() && !table.allowsNull(key))
        .map(Index::columns)
        .filter(names -> names.stream().noneMatch(n -> table.column(n).orElseThrow().generated()))
        .toList();
  }

  @Override
  public void createTable(ObjectPath path, CatalogBaseTable table, boolean ignoreIfExists) {
    throw new Refusal(
        "The catalog %s creates nothing in MySQL. Write CREATE TEMPORARY %s."
            .formatted(getName(), table.getTableKind()));
  }

  @Override
  public void dropTable(ObjectPath path, boolean ignoreIfNotExists) {
    throw new Refusal("The catalog " + getName() + " drops nothing in MySQL.");
  }

  private Optional<Table> find(ObjectPath path) {
    TableName name = new TableName(path.getDatabaseName(), path.getObjectName());
    return definitions.find(mysql, name);
  }

  private List<String> names(String query) {
    return mysql.check(connection -> Sql.query(connection, query, row -> row.getString(1)));
  }
}
