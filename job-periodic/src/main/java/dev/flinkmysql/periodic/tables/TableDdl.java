package dev.flinkmysql.periodic.tables;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableKey;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * Writes the definitions of a target's columns and indexes. Further unique keys become plain
 * indexes, and generated columns plain columns, since a computed value may depend on the time zone
 * or on an excluded column. Constraints, partitions and indexes on expressions are left out.
 *
 * @param lines the lines of SHOW CREATE TABLE. There are none for a view, or if the account has
 *     privileges only on columns.
 */
@Internal
public record TableDdl(SourceTable table, List<String> lines) {

  public static TableDdl read(Connection connection, SourceTable table) throws SQLException {
    Optional<String> ddl =
        Definitions.isView(table.whole()) ? Optional.empty() : table.whole().showCreate(connection);
    Stream<String> lines = ddl.stream().flatMap(text -> Stream.of(text.split("\n")));
    return new TableDdl(table, lines.map(line -> line.strip().replaceFirst(",$", "")).toList());
  }

  /** What follows the name in CREATE TABLE. */
  public String create() {
    List<String> parts = new ArrayList<>(table.columns().stream().map(this::column).toList());
    TableKey key = table.key();
    if (key != null) {
      parts.add("PRIMARY KEY " + key.index().partsSql());
    }
    parts.addAll(indexes(index -> true));
    String charset =
        lines.stream()
            .filter(line -> line.startsWith(")") && line.contains(" DEFAULT CHARSET="))
            .map(line -> line.replaceFirst(".*?( DEFAULT CHARSET=\\w+( COLLATE=\\w+)?).*", "$1"))
            .collect(joining());
    return "(\n" + String.join(",\n", parts) + "\n) ENGINE = InnoDB" + charset;
  }

  /**
   * The column's definition with its default and comment. It always names the collation, because
   * the target's default collation may differ.
   */
  String column(Column column) {
    String start = column.sql() + " " + column.columnType();
    Optional<String> rest =
        lines.stream()
            .filter(line -> line.startsWith(start))
            .findFirst()
            .map(
                line ->
                    line.substring(start.length())
                        .replaceFirst("^( CHARACTER SET \\w+)?( COLLATE \\w+)?", "")
                        .replaceFirst("^ GENERATED ALWAYS AS \\(.*\\) (STORED|VIRTUAL)", ""))
            .filter(this::namesOnlyMirroredColumns);
    if (rest.isEmpty()) {
      return withVisibility(column);
    }
    TableKey key = table.key();
    boolean leadsKey = key != null && key.columns().get(0).equals(column);
    return start
        + collation(column)
        + (leadsKey ? rest.get() : rest.get().replaceFirst("^( NOT NULL)? AUTO_INCREMENT", "$1"));
  }

  /** The chosen indexes, other than the key, whose columns are all mirrored. */
  List<String> indexes(Predicate<Index> chosen) {
    TableKey key = table.key();
    List<String> mirrored = Column.names(table.columns());
    return table.whole().indexes().stream()
        .filter(index -> (key == null || !key.index().equals(index)) && chosen.test(index))
        .filter(index -> mirrored.containsAll(index.columns()))
        .flatMap(
            index ->
                lines.stream()
                    .filter(
                        line ->
                            line.matches(
                                "(\\w+ )?KEY " + Pattern.quote(Sql.quote(index.name())) + " .*")))
        .map(line -> line.replaceFirst("^UNIQUE ", ""))
        .toList();
  }

  /** The parts of a column's definition that decide whether values arrive unchanged. */
  public static String bare(Column column) {
    return column.sql()
        + " "
        + column.columnType()
        + collation(column)
        + (column.nullable() ? " NULL" : " NOT NULL");
  }

  static String withVisibility(Column column) {
    return bare(column) + (column.invisible() ? " INVISIBLE" : "");
  }

  private static String collation(Column column) {
    return column.collation() == null ? "" : " COLLATE " + column.collation();
  }

  /** A default may be an expression over other columns. */
  private boolean namesOnlyMirroredColumns(String text) {
    return table.whole().columns().stream()
        .noneMatch(column -> !table.columns().contains(column) && text.contains(column.sql()));
  }
}
