package dev.flinkmysql.join.lookup;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.util.List;

/**
 * A table or view to look rows up in. A DataStream program starts here:
 *
 * <pre>{@code
 * LookupTable.of(MySql.of(url, username, password), "products")
 *     .by("sku")
 *     .select("name", "price")
 *     .leftJoin(orders, Order::sku, (order, product) -> ..., Types.POJO(Sale.class))
 *     .uid("products");
 * }</pre>
 *
 * @param definition the table as it was when the job was built
 */
public record LookupTable(MySql mysql, Table definition, LookupSettings settings)
    implements Serializable {

  /**
   * Connects, and refuses a table that is missing.
   *
   * @param name {@code table} or {@code database.table}
   */
  public static LookupTable of(MySql mysql, String name) {
    TableName table = TableName.parse(name, mysql.database());
    return new LookupTable(
        mysql,
        mysql.check(connection -> Table.require(connection, table)),
        LookupSettings.DEFAULTS);
  }

  /** The same table with a cache, or with other retries. */
  public LookupTable with(LookupSettings other) {
    return new LookupTable(mysql, definition, other);
  }

  /** A join on these columns, which should have an index. By default it reads all columns. */
  public LookupJoin by(String... keyColumns) {
    return new LookupJoin(this, List.of(keyColumns), Column.names(definition.columns()));
  }
}
