package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.RawFormat;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Lets a value of a further unique key pass from one row to another. The row that still holds it in
 * the target may be in another chunk, or not due for some rounds. So that row is read from the
 * source now, and so is any that holds <em>its</em> new value, until the set can be written at
 * once.
 */
record UniqueValues(TableKey key, SourceRows source, TargetRows target) {

  /** Rows to write together, as the source has them at one moment, and keys that it lacks. */
  record RelatedRows(List<byte[][]> rows, List<Key> gone) {}

  RelatedRows around(List<Key> keys) {
    return source
        .server()
        .transaction(
            snapshot -> {
              Map<Key, byte[][]> rows = new LinkedHashMap<>();
              Set<Key> asked = new LinkedHashSet<>(keys);
              for (List<Key> next = keys; !next.isEmpty(); ) {
                List<byte[][]> read = new ArrayList<>();
                for (List<Key> some : TableKey.inGroups(next)) {
                  source.fetch(snapshot, key.among(some), true, read::addAll);
                }
                read.forEach(row -> rows.put(key.of(source.table().columns(), row), row));
                next = holders(read).stream().filter(asked::add).toList();
              }
              asked.removeAll(rows.keySet());
              return new RelatedRows(List.copyOf(rows.values()), List.copyOf(asked));
            });
  }

  /** The target's rows that have one of these rows' unique values. */
  private List<Key> holders(List<byte[][]> rows) {
    Table table = target.tables().target();
    List<Key> holders = new ArrayList<>();
    for (Index index : target.furtherKeys()) {
      List<String> matches = rows.stream().flatMap(row -> match(index, row).stream()).toList();
      for (List<String> some : TableKey.inGroups(matches)) {
        String sql =
            "SELECT %s FROM %s WHERE %s"
                .formatted(key.select(), table.name().sql(), String.join(" OR ", some));
        holders.addAll(target.server().call(connection -> Sql.query(connection, sql, key::read)));
      }
    }
    return holders;
  }

  /**
   * The condition for the rows that have this row's value in the index. It leaves out a part that
   * is an expression or a column that only the target has, so it may find too many rows.
   */
  private Optional<String> match(Index index, byte[][] row) {
    List<Column> columns = source.table().columns();
    List<String> terms = new ArrayList<>();
    for (Index.Part part : index.parts()) {
      int position = source.table().whole().column(part.column()).map(columns::indexOf).orElse(-1);
      if (position < 0) {
        continue;
      }
      if (row[position] == null) {
        return Optional.empty();
      }
      Column column = columns.get(position);
      String value =
          RawFormat.literal(column, new String(row[position], StandardCharsets.ISO_8859_1));
      terms.add(
          part.prefix() == 0
              ? column.sql() + " = " + value
              : "LEFT(%s, %s) = LEFT(%s, %2$s)".formatted(column.sql(), part.prefix(), value));
    }
    return terms.isEmpty() ? Optional.empty() : Optional.of(String.join(" AND ", terms));
  }
}
