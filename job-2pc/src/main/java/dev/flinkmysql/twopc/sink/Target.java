package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** An existing InnoDB table, and the columns of it that a sink writes. */
public record Target(MySql mysql, Table table, List<Column> columns) implements Serializable {

  /** With no column names, takes every visible column that can be written, in the table's order. */
  public static Target require(MySql mysql, String tableName, List<String> columnNames) {
    TableName name = TableName.parse(tableName, mysql.database());
    Table table = mysql.check(connection -> Table.require(connection, name));
    table.requireInnoDb();
    Target whole =
        new Target(mysql, table, table.columns().stream().filter(c -> !c.generated()).toList());
    List<Column> chosen =
        columnNames.isEmpty()
            ? whole.columns().stream().filter(c -> !c.invisible()).toList()
            : columnNames.stream().map(whole::column).toList();
    for (Column column : table.columns()) {
      int times = Collections.frequency(chosen, column);
      if (times > 1) {
        throw new Refusal("The columns to write name %s twice.".formatted(column.name()));
      }
      if (times == 0 && column.required()) {
        throw new Refusal(
            "%s.%s has no default, so it must be among the columns to write."
                .formatted(name, column.name()));
      }
    }
    return new Target(mysql, table, chosen);
  }

  /** Refuses a name that is not among the columns written. */
  @Internal
  public Column column(String name) {
    return table
        .column(name)
        .filter(columns::contains)
        .orElseThrow(
            () ->
                new Refusal(
                    "'%s' is not a column that is written to %s. Those are: %s."
                        .formatted(name, table.name(), String.join(", ", Column.names(columns)))));
  }

  List<String> requiredColumnNames() {
    return columns.stream().filter(Column::required).map(Column::name).toList();
  }

  /** The names as the table spells them, if they are the columns of one of its unique keys. */
  List<String> requireUniqueKey(List<String> names) {
    List<String> key = names.stream().map(name -> column(name).name()).toList();
    if (table.keyOn(key).isEmpty()) {
      throw new Refusal(
          "Changes need a unique key, and %1$s has none on (%2$s). Run:%n  ALTER TABLE %3$s ADD UNIQUE (%2$s);"
              .formatted(table.name(), Sql.quote(key), table.name().sql()));
    }
    return key;
  }

  List<Index> keysThatCanCollide() {
    return table.keysThatCanCollide(Column.names(columns));
  }
}
