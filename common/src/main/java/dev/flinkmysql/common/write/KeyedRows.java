package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.Literals;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The statements that store and delete rows by one key, and never touch a row with another. */
record KeyedRows(Table table, List<Column> columns, RowKey key) {
  /** Errors that a change to another row can cure: a taken unique value, or a foreign key. */
  private static final Set<Integer> BLOCKED =
      Set.of(1062, 1216, 1217, 1451, 1452, Upserts.OUT_OF_RANGE);

  private List<Index> otherKeys() {
    return table.furtherKeys(Column.names(key.columns()), Column.names(columns));
  }

  /** False if a row is blocked. Some rows may then be stored, and can be stored again. */
  boolean storeAll(Connection connection, List<@Nullable Object[]> rows) throws SQLException {
    List<String> guard = new ArrayList<>();
    if (!otherKeys().isEmpty() || key.isFinerThanIndex()) {
      // ON DUPLICATE KEY UPDATE overwrites whichever row collides, on any unique key.
      String otherKey = "NOT (" + key.sameAsSent(table.name()) + ")";
      guard.add(Upserts.guard(table.name(), key.columns().get(0), otherKey));
    }
    OnDuplicateKey update =
        (name, changed) ->
            Stream.concat(guard.stream(), ReplaceRow.ALWAYS.assignments(name, changed).stream())
                .toList();
    try {
      new Upserts(table, columns, key)
          .write(connection, rows, update, BatchInsert.Rejections.THROW);
      return true;
    } catch (SQLException e) {
      if (!BLOCKED.contains(e.getErrorCode())) {
        throw e;
      }
      return false;
    }
  }

  boolean store(Connection connection, @Nullable Object[] row) throws SQLException {
    return storeAll(connection, Collections.singletonList(row));
  }

  /** Returns the rows that are still blocked. */
  List<@Nullable Object[]> storeEach(Connection connection, Collection<@Nullable Object[]> rows)
      throws SQLException {
    List<@Nullable Object[]> blocked = new ArrayList<>();
    for (@Nullable Object[] row : rows) {
      if (!store(connection, row)) {
        blocked.add(row);
      }
    }
    return blocked;
  }

  /** For rows that can be blocked only by each other, as in a swap. */
  void storeOrThrow(Connection connection, List<@Nullable Object[]> rows) throws SQLException {
    List<@Nullable Object[]> blocked = storeEach(connection, rows);
    List<Column> changeable = columns.stream().filter(c -> !key.columns().contains(c)).toList();
    int serial = 0;
    for (@Nullable Object[] row : blocked) {
      for (Column column : SpareValues.columns(otherKeys(), changeable)) {
        String spare = SpareValues.of(column, String.valueOf(++serial)).orElseThrow();
        update(connection, column.sql() + " = " + spare, row);
      }
    }
    // A row may refer to a parent that is itself blocked, so each pass can free further rows.
    for (int before = Integer.MAX_VALUE; blocked.size() < before; ) {
      before = blocked.size();
      blocked = storeEach(connection, blocked);
    }
    // A plain UPDATE or INSERT, so that a row that is still blocked fails in MySQL's own words.
    for (@Nullable Object[] row : blocked) {
      StringBuilder assignments = new StringBuilder();
      for (int i = 0; i < row.length; i++) {
        assignments.append(i == 0 ? "" : ", ").append(columns.get(i).sql()).append(" = ");
        if (Literals.DEFAULT.equals(row[i])) {
          assignments.append("DEFAULT");
        } else {
          Literals.append(assignments, row[i]);
        }
      }
      if (update(connection, assignments.toString(), row) == 0) {
        new BatchInsert(table.name(), columns, List.of())
            .write(connection, Collections.singletonList(row));
      }
    }
  }

  void delete(Connection connection, List<String> literals) throws SQLException {
    if (literals.isEmpty()) {
      return;
    }
    if (literals.size() <= BatchInsert.ROWS_PER_STATEMENT) {
      try {
        Sql.execute(connection, "DELETE FROM " + table.name().sql() + " WHERE " + key.in(literals));
        return;
      } catch (SQLException e) {
        // One statement deletes in the order of the key, and a parent may come before its child.
        if (literals.size() == 1 || !SqlErrors.isFaultOfRow(e)) {
          throw e;
        }
      }
    }
    delete(connection, literals.subList(0, literals.size() / 2));
    delete(connection, literals.subList(literals.size() / 2, literals.size()));
  }

  private long update(Connection connection, String assignments, @Nullable Object[] row)
      throws SQLException {
    String where = key.in(List.of(key.literal(row)));
    return Sql.execute(
        connection, "UPDATE %s SET %s WHERE %s".formatted(table.name().sql(), assignments, where));
  }
}
