package dev.flinkmysql.join.connector;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.join.lookup.LookupOptions;
import dev.flinkmysql.join.lookup.LookupSettings;
import dev.flinkmysql.join.lookup.LookupTable;
import java.net.URLEncoder;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;

/** Reads the WITH clause of a table with {@code 'connector' = 'mysql-lookup'}. */
public final class MySqlLookupFactory implements DynamicTableSourceFactory {
  private static final String IDENTIFIER = "mysql-lookup";
  private static final ConfigOption<String> URL = text("url");
  private static final ConfigOption<String> TABLE_NAME = text("table-name");
  private static final ConfigOption<String> USERNAME = text("username");
  private static final ConfigOption<String> PASSWORD = text("password");

  /** Parameters of the URL. Flink's errors print a URL whole, but hide options named password. */
  private static final ConfigOption<Map<String, String>> PROPERTIES =
      ConfigOptions.key("properties").mapType().noDefaultValue();

  /** The WITH clause for a table, built so that no secret stands in a statement or in the URL. */
  public static TableDescriptor.Builder describe(LookupTable table) {
    LookupSettings settings = table.settings();
    TableDescriptor.Builder with =
        TableDescriptor.forConnector(IDENTIFIER)
            .option(URL, table.mysql().address())
            .option(TABLE_NAME, table.name().sql());
    table
        .mysql()
        .properties()
        .forEach((key, value) -> with.option(PROPERTIES.key() + "." + key, value.toString()));
    settings.toOptions().toMap().forEach(with::option);
    return with;
  }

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
    Set<ConfigOption<?>> options = new HashSet<>(LookupOptions.ALL);
    options.addAll(Set.of(USERNAME, PASSWORD, PROPERTIES));
    return options;
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    FactoryUtil.TableFactoryHelper helper = FactoryUtil.createTableFactoryHelper(this, context);
    helper.validate();
    ReadableConfig options = helper.getOptions();
    MySql mysql = MySql.of(url(options), options.get(USERNAME), options.get(PASSWORD));
    TableName name = TableName.parse(options.get(TABLE_NAME), mysql.database());
    return new MySqlLookupSource(
        new LookupTable(mysql, name, LookupSettings.from(options)),
        context.getPhysicalRowDataType());
  }

  private static String url(ReadableConfig options) {
    StringBuilder url = new StringBuilder(options.get(URL).strip());
    options
        .getOptional(PROPERTIES)
        .orElse(Map.of())
        .forEach(
            (key, value) ->
                url.append(url.indexOf("?") < 0 ? '?' : '&')
                    .append(key + "=" + URLEncoder.encode(value, UTF_8)));
    return url.toString();
  }

  private static ConfigOption<String> text(String key) {
    return ConfigOptions.key(key).stringType().noDefaultValue();
  }
}
