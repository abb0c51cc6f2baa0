package dev.flinkmysql.sql.jdbc;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.connector.jdbc.JdbcConnectionOptions;
import org.apache.flink.connector.jdbc.core.database.catalog.AbstractJdbcCatalog;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.DecimalType;

/** A server's tables and views, with Flink types that hold their values. */
final class MySqlCatalog extends AbstractJdbcCatalog {
  private final MySql mysql;
  private final Map<String, String> account;
  private final Supplier<Usage> usage;
  private final Map<ObjectPath, Optional<Table>> definitions = new HashMap<>();
  private final List<String> databases;

  MySqlCatalog(String name, MySql mysql, Map<String, String> account, Supplier<Usage> usage) {
    // The base class only supplies the answers of a read-only catalog, and never connects.
    super(
        MySqlCatalog.class.getClassLoader(),
        name,
        mysql.database(),
        "jdbc:mysql://unused",
        JdbcConnectionOptions.getBriefAuthProperties("unused", "unused"));
    this.mysql = mysql;
    this.account = account;
    this.usage = usage;
    this.databases = names("SHOW DATABASES");
  }

  @Override
  public void open() {}

  /** Empty, so that Flink turns to {@link MySqlTables}. */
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
    List<String> inserted =
        usage
            .get()
            .targets
            .get(ObjectIdentifier.of(getName(), path.getDatabaseName(), path.getObjectName()));
    // An INSERT may leave out an AUTO_INCREMENT key. With no other key, its rows are appended.
    List<String> key =
        keys(table).stream()
            .filter(
                columns -> inserted == null || inserted.isEmpty() || inserted.containsAll(columns))
            .findFirst()
            .orElse(List.of());
    Schema.Builder schema = Schema.newBuilder();
    for (Column column : table.columns()) {
      DataType type = type(column, inserted != null);
      schema.column(column.name(), key.contains(column.name()) ? type.notNull() : type);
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
   * The unique keys of whole NOT NULL columns, which Flink can declare. The primary key is first.
   */
  static List<List<String>> keys(Table table) {
    return table.uniqueKeys().stream()
        .filter(index -> index.parts().stream().allMatch(part -> part.prefix() == 0))
        .map(Index::columns)
        .filter(
            names ->
                names.stream()
                    .allMatch(n -> table.column(n).filter(c -> !c.nullable()).isPresent()))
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

  /**
   * Numbers that are written get the widest type of their kind. MySQL then rejects one that does
   * not fit, where Flink would refuse a COUNT for an INT, and turn a large DECIMAL into NULL.
   */
  private static DataType type(Column column, boolean written) {
    int most = DecimalType.MAX_PRECISION;
    return switch (column.dataType()) {
      // Never narrower than INT, as Flink's SUM has the type of its argument.
      case "tinyint", "smallint", "mediumint", "year" ->
          written ? DataTypes.BIGINT() : DataTypes.INT();
      case "int" -> written || column.unsigned() ? DataTypes.BIGINT() : DataTypes.INT();
      case "bigint" ->
          column.unsigned() ? DataTypes.DECIMAL(written ? most : 20, 0) : DataTypes.BIGINT();
      case "decimal" ->
          column.precision() > most
              ? DataTypes.STRING()
              : DataTypes.DECIMAL(written ? most : column.precision(), column.scale());
      case "float" -> written ? DataTypes.DOUBLE() : DataTypes.FLOAT();
      case "double" -> DataTypes.DOUBLE();
      case "bit" -> column.precision() == 1 ? DataTypes.BOOLEAN() : DataTypes.BYTES();
      case "date" -> DataTypes.DATE();
      // Flink's TIME ends at milliseconds.
      case "time" -> column.scale() > 3 ? DataTypes.STRING() : DataTypes.TIME(column.scale());
      case "datetime" -> DataTypes.TIMESTAMP(column.scale());
      case "timestamp" -> DataTypes.TIMESTAMP_LTZ(column.scale());
      case "json" -> DataTypes.STRING();
      default -> column.charset() != null ? DataTypes.STRING() : DataTypes.BYTES();
    };
  }

  private Optional<Table> find(ObjectPath path) {
    TableName name = new TableName(path.getDatabaseName(), path.getObjectName());
    return definitions.computeIfAbsent(path, unused -> mysql.check(c -> Table.find(c, name)));
  }

  private List<String> names(String query) {
    return mysql.check(connection -> Sql.query(connection, query, row -> row.getString(1)));
  }
}
