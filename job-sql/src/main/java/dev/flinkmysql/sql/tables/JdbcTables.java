package dev.flinkmysql.sql.tables;

import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.PASSWORD;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.TABLE_NAME;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.URL;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.USERNAME;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.sql.usage.Usage;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Checks a table with {@code 'connector' = 'jdbc'} against MySQL, and makes its source or sink.
 *
 * @param configured the job's own account, if it has one
 */
record JdbcTables(@Nullable MySql configured, TableCache definitions) {

  /**
   * Finds the account of a table or catalog. If that names none, the job's own account is used with
   * its TLS settings, but only on the job's own server: a script cannot send its password
   * elsewhere.
   */
  MySql account(Configuration options) {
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

  Optional<Table> find(Map<String, String> tableOptions) {
    Configuration options = JdbcOptions.validated(tableOptions);
    MySql mysql = account(options);
    return definitions.find(mysql, TableName.parse(options.get(TABLE_NAME), mysql.database()));
  }

  DynamicTableSource source(Context context, Usage usage, Snapshots snapshots) {
    Configuration options = JdbcOptions.validated(context.getCatalogTable().getOptions());
    MySql mysql = account(options);
    Table source = require(mysql, options, Privilege.SELECT);
    usage.noteRead(context.getObjectIdentifier(), source.name());
    RowType row = (RowType) context.getPhysicalRowDataType().getLogicalType();
    TableMapping fields =
        TableMapping.of(source, row, TableMapping.zone(context.getConfiguration()));
    return new TableSource(mysql, source, fields, options, usage, snapshots);
  }

  DynamicTableSink sink(Context context, Usage usage) {
    Configuration options = JdbcOptions.validated(context.getCatalogTable().getOptions());
    MySql mysql = account(options);
    Table target =
        context.getPrimaryKeyIndexes().length == 0
            ? require(mysql, options, Privilege.INSERT)
            : require(mysql, options, Privilege.SELECT, Privilege.INSERT, Privilege.UPDATE);
    usage.noteWritten(mysql, target);
    return new JdbcInsertSink(mysql, target, context, options, usage);
  }

  private Table require(MySql mysql, Configuration options, Privilege... privileges) {
    TableName name = TableName.parse(options.get(TABLE_NAME), mysql.database());
    return definitions.require(mysql, name, privileges);
  }
}
