package dev.flinkmysql.sql.jdbc;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Table;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * The statements that write a table.
 *
 * @param written the positions, among the fields, of the columns that are sent
 * @param key the positions of the key's columns. Empty if rows are only appended.
 * @param updating whether a key can come again, or be deleted
 */
record WritePlan(
    Table table, List<Field> fields, List<Integer> written, List<Integer> key, boolean updating)
    implements Serializable {

  String insert() {
    String insert =
        "INSERT INTO %s (%s) VALUES (%s)"
            .formatted(
                table.name().sql(),
                names(written).collect(joining(", ")),
                String.join(", ", Collections.nCopies(written.size(), "?")));
    if (key.isEmpty()) {
      return insert;
    }
    String assignments =
        names(written).map("%1$s = VALUES(%1$s)"::formatted).collect(joining(", "));
    return insert + " ON DUPLICATE KEY UPDATE " + guard() + assignments;
  }

  String delete() {
    return "DELETE FROM %s WHERE %s"
        .formatted(table.name().sql(), names(key).map(n -> n + " = ?").collect(joining(" AND ")));
  }

  /** Whether MySQL may take two keys for one that Flink tells apart, such as a and A. */
  boolean keyIsText() {
    return key.stream().anyMatch(i -> fields.get(i).column().collation() != null);
  }

  /**
   * MySQL updates the row that collides on any unique key, which may be another row than the one
   * meant. A subquery of two rows is the way to raise an error from inside the statement.
   */
  private String guard() {
    if (table.uniqueKeys().size() == 1) {
      return "";
    }
    return "%1$s = IF(%2$s, %1$s, (SELECT NULL UNION ALL SELECT NULL)), "
        .formatted(
            fields.get(key.get(0)).column().sql(),
            names(key).map("%1$s = VALUES(%1$s)"::formatted).collect(joining(" AND ")));
  }

  private Stream<String> names(List<Integer> positions) {
    return positions.stream().map(i -> fields.get(i).column().sql());
  }
}
