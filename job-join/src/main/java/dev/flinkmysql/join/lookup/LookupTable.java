package dev.flinkmysql.join.lookup;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.util.List;

/** Where to look rows up, and how. */
public record LookupTable(MySql mysql, TableName name, LookupSettings settings)
    implements Serializable {

  /** Refuses a column that the table lacks. */
  public static Column column(Table table, String name) {
    List<String> present = table.columns().stream().map(Column::name).toList();
    return table
        .column(name)
        .orElseThrow(
            () ->
                new Refusal(
                    "%s has no column %s. Its columns are: %s."
                        .formatted(table.name(), name, String.join(", ", present))));
  }
}
