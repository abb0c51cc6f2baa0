package dev.flinkmysql.sql.jdbc;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Index;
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

  /** Takes the key, and then its text columns again: to delete a must not remove A. */
  String delete() {
    return "DELETE FROM %s WHERE %s"
        .formatted(
            table.name().sql(),
            Stream.concat(
                    names(key).map(name -> name + " = ?"),
                    names(textKey())
                        .map("CONVERT(%s USING utf8mb4) COLLATE utf8mb4_bin = ?"::formatted))
                .collect(joining(" AND ")));
  }

  /** Where MySQL may take two keys for one that Flink tells apart, such as a and A. */
  List<Integer> textKey() {
    return key.stream().filter(i -> fields.get(i).column().collation() != null).toList();
  }

  /** Whether two rows with different keys in Flink can collide in MySQL. */
  boolean keysCanCollide() {
    return table.uniqueKeys().size() > 1 || !textKey().isEmpty();
  }

  /** Why the guard has stopped a statement. */
  String collision() {
    return "it would overwrite another row, which has the same value in one of the unique keys "
        + table.uniqueKeys().stream().map(Index::columns).toList()
        + (textKey().isEmpty()
            ? ""
            : ". If the two differ only in case or accents, make them equal in the query, or give"
                + " the column the collation utf8mb4_0900_bin");
  }

  /**
   * MySQL updates the row that collides on any unique key, by that key's collation. That may be
   * another row than the one meant: alice's total in place of Alice's. A subquery of two rows is
   * the way to raise an error from inside the statement.
   */
  private String guard() {
    if (!keysCanCollide()) {
      return "";
    }
    return "%1$s = IF(%2$s, %1$s, (SELECT NULL UNION ALL SELECT NULL)), "
        .formatted(
            fields.get(key.get(0)).column().sql(),
            names(key)
                .map("CAST(%1$s AS BINARY) = CAST(VALUES(%1$s) AS BINARY)"::formatted)
                .collect(joining(" AND ")));
  }

  private Stream<String> names(List<Integer> positions) {
    return positions.stream().map(i -> fields.get(i).column().sql());
  }
}
