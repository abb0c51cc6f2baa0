package dev.flinkmysql.join;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.rows.BatchInsert;
import dev.flinkmysql.common.rows.DeadLetter;
import dev.flinkmysql.join.lookup.LookupTable;
import dev.flinkmysql.join.writer.BatchingSink;
import dev.flinkmysql.join.writer.OffsetKey;
import java.util.List;
import org.apache.flink.api.connector.sink2.Sink;

/** The target: its definition, and which value goes into which column. */
record WideTable(MySql mysql, Table table, BatchInsert insert) {
  private static final String DEFINITION =
      """
      (id BIGINT,
       site VARCHAR(255) NOT NULL,
       user_name VARCHAR(255),
       age INT,
       ts DATETIME(6) NOT NULL,
       %s
      ) ENGINE = InnoDB CHARSET = utf8mb4
      """
          .formatted(OffsetKey.DEFINITION);

  /** Creates the table and {@code dead_letters} if they are missing, and checks both. */
  static WideTable prepare(MySql mysql, Options options) {
    TableName name = TableName.parse(options.get(JoinOptions.TARGET_TABLE), mysql.database());
    return mysql.check(
        connection -> {
          Table table = Privilege.createIfMissing(connection, name, DEFINITION);
          OffsetKey.require(table);
          Column site = ColumnKind.TEXT.require(table, "site");
          Column ts = ColumnKind.TIME.require(table, "ts");
          List<Column> columns =
              List.of(
                  nullable(table, ColumnKind.INTEGER.require(table, "id")),
                  site,
                  nullable(table, ColumnKind.TEXT.require(table, "user_name")),
                  nullable(table, ColumnKind.INTEGER.require(table, "age")),
                  ts);
          BatchInsert insert = OffsetKey.insert(connection, table, columns, List.of(site, ts));
          return new WideTable(mysql, table, insert);
        });
  }

  /** The values are in the order of the columns above. */
  Sink<WideRow> rowSink() {
    List<Column> columns = insert.columns();
    return new BatchingSink<>(
        mysql,
        insert,
        (row, batch) ->
            OffsetKey.add(
                batch,
                columns,
                row.origin(),
                row.id(),
                row.site(),
                row.userName(),
                row.age(),
                row.ts()));
  }

  Sink<DeadLetter> deadLetterSink() {
    return new BatchingSink<>(mysql, insert, (letter, batch) -> batch.add(letter));
  }

  Column column(String name) {
    return LookupTable.column(table, name);
  }

  private static Column nullable(Table table, Column column) {
    if (!column.nullable()) {
      throw new Refusal(
          "%s.%s must take NULL, for the clicks of unknown users. Run:%n  ALTER TABLE %s MODIFY %s %s NULL;"
              .formatted(
                  table.name(),
                  column.name(),
                  table.name().sql(),
                  column.sql(),
                  column.columnType()));
    }
    return column;
  }
}
