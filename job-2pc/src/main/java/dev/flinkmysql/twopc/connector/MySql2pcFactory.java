package dev.flinkmysql.twopc.connector;

import static org.apache.flink.table.factories.FactoryUtil.SINK_PARALLELISM;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.twopc.sink.SinkHistory;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.FactoryUtil;

/** Reads the WITH clause of a table with {@code 'connector' = 'mysql-2pc'}. */
@Internal
public final class MySql2pcFactory implements DynamicTableSinkFactory {
  public static final String IDENTIFIER = "mysql-2pc";
  public static final ConfigOption<String> SINK_NAME = text("sink.name");
  private static final String PREFIX = "sql -> ";
  private static final ConfigOption<String> URL = text("url");
  private static final ConfigOption<String> TABLE_NAME = text("table-name");
  private static final ConfigOption<String> USERNAME = text("username");
  private static final ConfigOption<String> PASSWORD = text("password");

  @Override
  public String factoryIdentifier() {
    return IDENTIFIER;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of(URL, TABLE_NAME);
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of(USERNAME, PASSWORD, SINK_NAME, SINK_PARALLELISM);
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    FactoryUtil.TableFactoryHelper helper = FactoryUtil.createTableFactoryHelper(this, context);
    helper.validate();
    ReadableConfig options = helper.getOptions();
    ReadableConfig flink = context.getConfiguration();
    MySql mysql = MySql.of(options.get(URL), options.get(USERNAME), options.get(PASSWORD));
    TableName name = TableName.parse(options.get(TABLE_NAME), mysql.database());
    Table table = mysql.check(connection -> Table.require(connection, name));
    table.requireInnoDb();
    String sinkName =
        options
            .getOptional(SINK_NAME)
            .orElseGet(() -> PREFIX + SinkHistory.asFirstSpelled(mysql, PREFIX, name).name());
    return new AbstractInsertSink(mysql, table, context) {
      @Override
      public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context unused) {
        checkDeletes(flink);
        Optional<Integer> writers = writers(options.getOptional(SINK_PARALLELISM));
        return partitioned(
            new ExactlyOnceProvider(
                target(), updates(), () -> sinkName, writers, /* inScript= */ false));
      }
    };
  }

  private static ConfigOption<String> text(String key) {
    return ConfigOptions.key(key).stringType().noDefaultValue();
  }
}
