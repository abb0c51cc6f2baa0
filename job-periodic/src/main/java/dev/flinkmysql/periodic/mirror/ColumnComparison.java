package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.tables.ColumnFit;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.SourceTable;
import dev.flinkmysql.periodic.tables.TableDdl;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a target's columns differ from its source's, and how to compare the rows all the same. A
 * target that another tool filled often has other types, in which equal values are other bytes.
 *
 * @param target null if it is missing
 */
record ColumnComparison(SourceTable source, TableName targetName, @Nullable Table target) {

  /** The source's columns that the target has too. */
  List<Column> shared() {
    return source.columns().stream().filter(column -> other(column).isPresent()).toList();
  }

  /** What makes the tables unequal, whatever their rows. */
  List<String> differences() {
    if (target == null) {
      return List.of("the target does not exist, or the account may not see it");
    }
    List<String> lines = new ArrayList<>();
    for (Column column : source.columns()) {
      Column other = other(column).orElse(null);
      if (other == null) {
        lines.add("the target lacks the column " + column.sql());
      } else if (!ColumnFit.holdsValues(other, column)) {
        lines.add(
            "column " + TableDdl.bare(column) + " is " + TableDdl.bare(other) + " in the target");
      }
    }
    return lines;
  }

  /** Differences that lose no value. */
  List<String> notes() {
    List<String> lines = new ArrayList<>();
    for (Column other : target == null ? List.<Column>of() : target.columns()) {
      Column column =
          source.whole().column(other.name()).filter(source.columns()::contains).orElse(null);
      if (column == null) {
        lines.add("not compared: the target's column " + other.sql());
      } else if (ColumnFit.holdsValues(other, column) && !ColumnFit.sortsAlike(column, other)) {
        lines.add(
            "holds every value: "
                + TableDdl.bare(column)
                + " is "
                + TableDdl.bare(other)
                + " in the target");
      }
    }
    return lines;
  }

  HashedRows sourceRows(Endpoints endpoints) {
    return new HashedRows(source.endpoint(endpoints), source.from(this::comparable), hashed());
  }

  HashedRows targetRows(Endpoints endpoints) {
    String columns =
        shared().stream()
            .map(
                column ->
                    (source.inKey(column)
                            ? sortedAsInSource(column)
                            : comparable(column, column.sql()))
                        + " AS "
                        + column.sql())
            .collect(joining(", "));
    return new HashedRows(
        endpoints.target(),
        "(SELECT "
            + columns
            + " FROM "
            + targetName.sql()
            + " WHERE NOT ("
            + keyIsNull()
            + ")) AS selected",
        hashed());
  }

  /** Holds for the target's rows that lie in no range of keys. */
  String keyIsNull() {
    return shared().stream()
        .filter(column -> source.inKey(column) && other(column).orElseThrow().nullable())
        .map(column -> column.sql() + " IS NULL OR ")
        .collect(joining("", "", "FALSE"));
  }

  /** Either side may hold a NULL that the other could not. */
  private List<Column> hashed() {
    return shared().stream()
        .map(
            column ->
                other(column)
                    .filter(o -> o.nullable() && ColumnFit.sortsAlike(column, o))
                    .orElse(column))
        .toList();
  }

  /** The value in a type that holds those of both sides. */
  private String comparable(Column column, String value) {
    Column other = other(column).orElse(column);
    if (source.inKey(column) || ColumnFit.holds(other, column)) {
      return value;
    }
    if (column.charset() != null && other.charset() != null) {
      return "CONVERT(" + value + " USING utf8mb4)";
    }
    String types = column.dataType() + " " + other.dataType();
    if (types.matches("(\\w*int|decimal) (\\w*int|decimal)")) {
      return "CAST(%s AS DECIMAL(65, %s))"
          .formatted(value, Math.max(column.scale(), other.scale()));
    }
    if (types.matches("(date|datetime|timestamp) (date|datetime|timestamp)")) {
      return "CAST(" + value + " AS DATETIME(6))";
    }
    return types.equals("time time") ? "CAST(" + value + " AS TIME(6))" : value;
  }

  /** A range of keys must hold the same rows on both sides, even at the price of the index. */
  private String sortedAsInSource(Column column) {
    Column other = other(column).orElseThrow();
    return column.collation() == null || column.collation().equals(other.collation())
        ? column.sql()
        : "CONVERT(%s USING %s) COLLATE %s"
            .formatted(column.sql(), column.charset(), column.collation());
  }

  private Optional<Column> other(Column column) {
    return target == null ? Optional.empty() : target.column(column.name());
  }
}
