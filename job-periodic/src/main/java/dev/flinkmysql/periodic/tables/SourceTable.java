package dev.flinkmysql.periodic.tables;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.util.List;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * What is mirrored of one table or view.
 *
 * @param columns those of {@code whole} that are not excluded
 * @param key null if the rows can only be compared as a whole
 * @param where the user's condition, in brackets
 */
@Internal
public record SourceTable(
    Table whole,
    List<Column> columns,
    @Nullable TableKey key,
    @Nullable String where,
    @Nullable Column cursor)
    implements Serializable {

  public static SourceTable all(Table table) {
    return new SourceTable(table, table.columns(), TableKey.find(table).orElse(null), null, null);
  }

  public TableName name() {
    return whole.name();
  }

  public boolean inKey(Column column) {
    return key != null && key.columns().contains(column);
  }

  /** The session in which to query {@link #from}. */
  public Endpoint endpoint(Endpoints endpoints) {
    return holdsUsersSql() ? endpoints.sourceInItsZone() : endpoints.source();
  }

  /** What follows FROM in a query of the mirrored rows. A TIMESTAMP reads as it does in UTC. */
  public String from() {
    return holdsUsersSql() ? from((column, value) -> value) : name().sql();
  }

  /**
   * Like {@link #from()}, with an expression in place of each column. MySQL merges a derived table
   * into the outer query, so it can use indexes. The LIMIT prevents that for a view, whose
   * expressions take exactly their declared types only when they are stored.
   */
  public String from(BiFunction<Column, String, String> expression) {
    String rows = name().sql() + (where == null ? "" : " WHERE " + where);
    if (Definitions.isView(whole)) {
      String names = columns.stream().map(Column::sql).collect(joining(", "));
      rows = "(SELECT %s FROM %s LIMIT %s) AS `(stored)`".formatted(names, rows, Long.MAX_VALUE);
    }
    return columns.stream()
        .map(
            c ->
                expression.apply(
                        c, holdsUsersSql() && c.dataType().equals("timestamp") ? inUtc(c) : c.sql())
                    + " AS "
                    + c.sql())
        .collect(joining(", ", "(SELECT ", " FROM " + rows + ") AS selected"));
  }

  /** The columns, as the bookkeeping table records them: one definition on each line. */
  public String record() {
    return columns.stream().map(TableDdl::bare).collect(joining("\n"));
  }

  /** The names in a {@link #record}. */
  public static List<String> namesIn(String record) {
    return Pattern.compile("(?m)^" + Definitions.QUOTED_NAME)
        .matcher(record)
        .results()
        .map(Definitions::unquote)
        .toList();
  }

  private boolean holdsUsersSql() {
    return where != null || Definitions.isView(whole);
  }

  /** UNIX_TIMESTAMP reads the stored instant, so it is exact in the hour that clocks repeat. */
  private static String inUtc(Column column) {
    return ("IF(UNIX_TIMESTAMP(%s) = 0, CAST('0000-00-00' AS DATETIME(%s)), CAST(TIMESTAMP'1970-01-01"
            + " 00:00:00' + INTERVAL UNIX_TIMESTAMP(%1$s) SECOND AS DATETIME(%2$s)))")
        .formatted(column.sql(), column.scale());
  }
}
