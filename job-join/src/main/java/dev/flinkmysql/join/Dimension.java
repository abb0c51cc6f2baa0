package dev.flinkmysql.join;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.ColumnReader;
import dev.flinkmysql.join.lookup.LookupJoin;
import dev.flinkmysql.join.lookup.LookupTable;
import dev.flinkmysql.join.writer.WideColumn;
import java.util.List;
import java.util.Optional;

/** What the job needs of its dimension table. */
final class Dimension {
  private Dimension() {}

  /** The join by {@code key} that reads the columns that the target takes from the dimension. */
  static LookupJoin require(JoinOptions options, String key, List<WideColumn> columns) {
    MySql mysql = options.mysql();
    TableName name = options.dimension();
    List<WideColumn> read = columns.stream().filter(column -> !column.isFromMessage()).toList();
    return mysql.check(
        connection -> {
          Table table = Table.require(connection, name);
          Refusal.Causes causes = Refusal.collect();
          causes.check(() -> Privilege.require(connection, table, Privilege.SELECT));
          for (WideColumn wanted : read) {
            causes.check(() -> wanted.requireKind(name, column(table, wanted.name())));
          }
          causes.check(() -> requireUniqueIndex(table, column(table, key)));
          causes.throwIfAny();
          return new LookupJoin(
              new LookupTable(mysql, table, options.lookup()),
              List.of(key),
              read.stream().map(WideColumn::name).toList());
        });
  }

  private static Column column(Table table, String name) {
    return ColumnReader.of(table, name).column();
  }

  private static void requireUniqueIndex(Table table, Column name) {
    Optional<Index> unique = table.identifyingKey(List.of(name.name()));
    if (unique.filter(Index::visible).isPresent()) {
      return;
    }
    if (table.engine().equals("VIEW")) {
      throw new Refusal(
          "%s is a view, so nothing keeps its %s unique. Set dimension.table to a table."
              .formatted(table.name(), name.name()));
    }
    String prefix = name.dataType().endsWith("text") ? "(255)" : "";
    String fix =
        unique.isEmpty()
            ? "ADD UNIQUE KEY (" + name.sql() + prefix + ")"
            : "ALTER INDEX " + Sql.quote(unique.get().name()) + " VISIBLE";
    throw new Refusal(
        """
        %s needs a unique index on %s, so that a message finds one row, and finds it fast. Run:
          ALTER TABLE %s %s;\
        """
            .formatted(table.name(), name.name(), table.name().sql(), fix));
  }
}
