package dev.flinkmysql.join;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.join.lookup.LookupOptions;
import dev.flinkmysql.join.lookup.LookupSettings;
import dev.flinkmysql.join.lookup.LookupTable;
import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;

/** What the job needs of its dimension table. */
final class Users {
  private Users() {}

  static LookupTable require(MySql mysql, Options options) {
    Configuration lookup = new Configuration();
    LookupOptions.ALL.forEach(option -> copy(option, options, lookup));
    LookupSettings settings = LookupSettings.from(lookup);
    TableName name = TableName.parse(options.get(JoinOptions.DIMENSION_TABLE), mysql.database());
    return mysql.check(
        connection -> {
          Table table = Table.require(connection, name);
          Privilege.require(connection, table, Privilege.SELECT);
          ColumnKind.INTEGER.require(table, "id");
          ColumnKind.INTEGER.require(table, "age");
          requireUniqueIndex(table, ColumnKind.TEXT.require(table, "user_name"));
          return new LookupTable(mysql, name, settings);
        });
  }

  private static <T> void copy(ConfigOption<T> option, Options from, Configuration to) {
    from.find(option).ifPresent(value -> to.set(option, value));
  }

  private static void requireUniqueIndex(Table table, Column name) {
    List<Index> unique =
        table.uniqueKeys().stream()
            .filter(index -> index.columns().equals(List.of(name.name())))
            .toList();
    if (unique.stream().anyMatch(Index::visible)) {
      return;
    }
    if (table.engine().equals("VIEW")) {
      throw new Refusal(
          "%s is a view, so nothing keeps its user_name unique. Set dimension.table to a table."
              .formatted(table.name()));
    }
    String prefix = name.dataType().endsWith("text") ? "(255)" : "";
    String fix =
        unique.isEmpty()
            ? "ADD UNIQUE KEY (" + name.sql() + prefix + ")"
            : "ALTER INDEX " + Sql.quote(unique.get(0).name()) + " VISIBLE";
    throw new Refusal(
        """
        %s needs a unique index on user_name, so that a click finds one user, and finds it fast. Run:
          ALTER TABLE %s %s;\
        """
            .formatted(table.name(), table.name().sql(), fix));
  }
}
