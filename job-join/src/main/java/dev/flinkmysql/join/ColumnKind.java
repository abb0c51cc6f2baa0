package dev.flinkmysql.join;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.join.lookup.LookupTable;

/** The kinds of column that the job reads and writes. */
enum ColumnKind {
  INTEGER("an integer", "(tiny|small|medium|big)?int"),
  TEXT("CHAR, VARCHAR or TEXT", ".*(char|text)"),
  TIME("DATETIME or TIMESTAMP", "datetime|timestamp");

  private final String description;
  private final String types;

  ColumnKind(String description, String types) {
    this.description = description;
    this.types = types;
  }

  /** Refuses a column that is missing or of another kind. */
  Column require(Table table, String name) {
    Column column = LookupTable.column(table, name);
    if (!column.dataType().matches(types)) {
      throw new Refusal(
          "%s.%s is %s, and the job needs %s. Change the column, or choose another table."
              .formatted(table.name(), name, column.columnType(), description));
    }
    return column;
  }
}
