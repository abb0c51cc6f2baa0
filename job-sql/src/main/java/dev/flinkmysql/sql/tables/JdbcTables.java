package dev.flinkmysql.sql.tables;

import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.TABLE_NAME;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.sql.read.TableSource;
import dev.flinkmysql.sql.usage.Usage;
import dev.flinkmysql.sql.write.JdbcInsertSink;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.types.logical.RowType;

/** Checks a table with {@code 'connector' = 'jdbc'} against MySQL, and makes its source or sink. */
final class JdbcTables {
  private final Accounts accounts;
  private final TableCache definitions;

  JdbcTables(Accounts accounts, TableCache definitions) {
    this.accounts = accounts;
    this.definitions = definitions;
  }

  Optional<Table> find(Map<String, String> tableOptions) {
    Configuration options = JdbcOptions.validated(tableOptions);
    MySql mysql = accounts.of(tableOptions);
    TableName name = TableName.parse(options.get(TABLE_NAME), mysql.database());
    return definitions.find(mysql, name);
  }

  DynamicTableSource source(Context context, Usage usage) {
    Configuration options = JdbcOptions.validated(context.getCatalogTable().getOptions());
    MySql mysql = accounts.of(options.toMap());
    Table source = require(mysql, options, Privilege.SELECT);
    usage.noteRead(context.getObjectIdentifier(), source.name());
    RowType row = (RowType) context.getPhysicalRowDataType().getLogicalType();
    return new TableSource(
        mysql,
        source,
        TableMapping.of(source, row, TableMapping.zone(context.getConfiguration())),
        options);
  }

  DynamicTableSink sink(Context context, Usage usage) {
    Configuration options = JdbcOptions.validated(context.getCatalogTable().getOptions());
    MySql mysql = accounts.of(options.toMap());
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
