package dev.flinkmysql.join.connector;

import static dev.flinkmysql.join.lookup.LookupOptions.CACHE;
import static dev.flinkmysql.join.lookup.LookupOptions.EXPIRE_AFTER_WRITE;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.join.lookup.BatchedLookup;
import dev.flinkmysql.join.lookup.LookupOptions.CacheType;
import dev.flinkmysql.join.lookup.LookupSettings;
import dev.flinkmysql.join.lookup.LookupTable;
import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;

/** The batched lookup for another connector's table, whose options are those of stock JDBC. */
@Internal
public final class JdbcTableLookup {
  /** What {@code table.exec.async-lookup.buffer-capacity} should be, so that batches can grow. */
  public static final int BUFFER_CAPACITY = BatchedLookup.CAPACITY;

  private static final Duration FOR_EVER = Duration.ofNanos(Long.MAX_VALUE);

  private JdbcTableLookup() {}

  /**
   * The batched lookup, for a table that is declared as for the stock connector.
   *
   * @param fields the table's fields, after any projection
   * @param options the table's WITH clause
   */
  public static LookupRuntimeProvider provider(
      MySql mysql,
      Table table,
      TableMapping fields,
      LookupContext context,
      ReadableConfig options) {
    // The stock connector takes a cache with no time limit, and has no FULL cache either.
    Configuration stock = Configuration.fromMap(options.toMap());
    if (stock.get(CACHE) == CacheType.FULL) {
      stock.set(CACHE, CacheType.NONE);
    }
    stock.set(EXPIRE_AFTER_WRITE, stock.getOptional(EXPIRE_AFTER_WRITE).orElse(FOR_EVER));
    LookupTable lookup = new LookupTable(mysql, table, LookupSettings.from(stock));
    return AsyncLookupFunctionProvider.of(
        new MySqlLookupFunction(lookup, fields, context.getKeys()));
  }
}
