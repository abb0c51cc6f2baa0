package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.script.PartitionClause;
import dev.flinkmysql.twopc.connector.MySql2pcFactory;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.jdbc.core.table.JdbcDynamicTableFactory;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * The WITH clause of a JDBC table: the options of the stock connector, and a few more of job-2pc
 * and job-join.
 */
final class JdbcOptions {
  static final String CONNECTOR = "jdbc";

  private JdbcOptions() {}

  /** Refuses what is unknown or malformed, and gives the older cache options their new names. */
  static Configuration validated(Map<String, String> given) {
    Map<String, String> values = new HashMap<>(given);
    values.remove(FactoryUtil.CONNECTOR.key());
    JdbcDynamicTableFactory stock = new JdbcDynamicTableFactory();
    Set<ConfigOption<?>> optional = new HashSet<>(stock.optionalOptions());
    optional.addAll(
        Set.of(
            JdbcInsertSink.DELIVERY_GUARANTEE, MySql2pcFactory.SINK_NAME, PartitionClause.OPTION));

    FactoryUtil.validateFactoryOptions(
        stock.requiredOptions(), optional, Configuration.fromMap(values));
    Set<String> known = new HashSet<>();
    stock.requiredOptions().forEach(option -> known.add(option.key()));
    optional.forEach(option -> known.add(option.key()));
    FactoryUtil.validateUnconsumedKeys(CONNECTOR, values.keySet(), known);
    if (values.keySet().stream().filter(key -> key.startsWith("scan.partition.")).count() % 4 > 0) {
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
}
