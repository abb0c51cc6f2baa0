package dev.flinkmysql.common.write;

import static java.util.stream.Collectors.joining;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLIntegrityConstraintViolationException;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Limits a {@link Replacement} to the old rows that equal a new row in some columns. MySQL compares
 * the values, in the columns' own types and collations, and NULL is a value like any other.
 *
 * @param columns are among those that are written. With none, the whole table is replaced.
 * @param ifEmpty the converted values of the slice that is emptied if there is no new row, or none
 */
@Internal
public record Slices(List<Column> columns, List<@Nullable Object> ifEmpty) implements Serializable {
  static final Slices WHOLE = new Slices(List.of(), List.of());

  /** Returns the old rows for a FROM clause, in which the target keeps its own name. */
  String oldRows(Connection connection, Table target, TableName stage) throws SQLException {
    if (columns.isEmpty()) {
      return target.name().sql();
    }
    String any = "SELECT 1 FROM %s LIMIT 1".formatted(stage.sql());
    boolean standIn = !ifEmpty.isEmpty() && Sql.query(connection, any, row -> true).isEmpty();
    if (standIn) {
      new BatchInsert(stage, columns, List.of())
          .write(connection, Collections.singletonList(ifEmpty.toArray()));
    }
    // A statement can name a temporary table only once, so the slices need a table of their own.
    String slices = stage.sibling("(slices)").sql();
    Sql.execute(
        connection,
        "CREATE TEMPORARY TABLE %s (`(row)` BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE = InnoDB SELECT DISTINCT %s FROM %s"
            .formatted(
                slices,
                columns.stream().map(c -> c.sql() + " AS " + alias(c)).collect(joining(", ")),
                stage.sql()));
    if (standIn) {
      Sql.execute(connection, "DELETE FROM " + stage.sql());
    }
    List<String> names = Column.names(columns);
    List<String> indexes =
        target.indexes().stream()
            .filter(Index::plain)
            .filter(i -> i.columns().stream().limit(names.size()).toList().containsAll(names))
            .map(Index::name)
            .toList();
    // If MySQL chose to scan the table, it would wait for each locked row of another slice.
    // With no index, it must scan only once, so DISTINCT makes it build an index on the slices.
    String join =
        indexes.isEmpty()
            ? "JOIN " + target.name().sql()
            : "STRAIGHT_JOIN %s FORCE INDEX (%s)"
                .formatted(target.name().sql(), Sql.quote(indexes));
    return "(SELECT DISTINCT %s FROM %s) `(slice)` %s ON %s"
        .formatted(
            columns.stream().map(this::alias).collect(joining(", ")),
            slices,
            join,
            holds(target.name(), this::alias));
  }

  /** The condition that a row of the target is in the same slice as that of another table. */
  String shared(TableName target, String other) {
    return holds(target, column -> other + "." + column.sql());
  }

  /**
   * In a table that refers to itself, ON DELETE CASCADE or SET NULL would change another slice.
   *
   * @param leaving the old rows that are about to be deleted, with their WHERE clause
   */
  void requireNoChildInAnother(Connection connection, Table target, String leaving)
      throws SQLException {
    TableName name = target.name();
    for (String link :
        columns.isEmpty() ? List.<String>of() : target.linksToItself(connection, "`(child)`")) {
      String children =
          "SELECT 1 FROM %s AND EXISTS (SELECT 1 FROM %s `(child)` WHERE %s AND NOT (%s)) LIMIT 1"
              .formatted(leaving, name.sql(), link, shared(name, "`(child)`"));
      if (!Sql.query(connection, children, row -> true).isEmpty()) {
        throw new SQLIntegrityConstraintViolationException(
            "%s refers to itself, and a row that would be deleted has a child in another slice. Keep that row in the result, or first replace the child's slice"
                .formatted(name),
            "23000",
            MysqlErrorNumbers.ER_ROW_IS_REFERENCED_2);
      }
    }
  }

  /** When the clocks go back, two instants have one time in the session's zone. */
  private String holds(TableName target, Function<Column, String> value) {
    StringBuilder sql = new StringBuilder("TRUE");
    for (Column column : columns) {
      String equal =
          column.dataType().equals("timestamp")
              ? " AND %1$s <=> %2$s AND UNIX_TIMESTAMP(%1$s) <=> UNIX_TIMESTAMP(%2$s)"
              : " AND %s <=> %s";
      sql.append(equal.formatted(target.sql() + "." + column.sql(), value.apply(column)));
    }
    return sql.toString();
  }

  /** No column of the target has this name, so a query need not qualify those. */
  private String alias(Column column) {
    return "`(slice " + columns.indexOf(column) + ")`";
  }
}
