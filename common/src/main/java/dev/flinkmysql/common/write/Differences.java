package dev.flinkmysql.common.write;

import static dev.flinkmysql.common.write.Replacement.SERIAL;
import static java.util.stream.Collectors.joining;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.Replacement.Counts;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLIntegrityConstraintViolationException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The statements that make a table's old rows equal to the staged rows of a {@link Replacement}.
 * They write only what differs, in the caller's transaction.
 *
 * @param oldRows the rows that are replaced, for a FROM clause
 * @param log null unless the table is a log that is rebuilt
 */
record Differences(
    Connection connection,
    Table target,
    List<Column> columns,
    TableName stage,
    Slices slices,
    String oldRows,
    @Nullable LogRows log) {
  /** The key is one that the staged rows hold. */
  Counts write(Optional<Index> key) throws SQLException {
    if (key.isPresent()) {
      return writeByKey(key.get());
    }
    Optional<Index> id = target.primaryKey();
    return log != null && id.isPresent() ? writeUnpaired(log, id.get()) : writeWhole();
  }

  /** Deletes come first and inserts last, so that a unique value is free before it is taken. */
  private Counts writeByKey(Index index) throws SQLException {
    String old = target.name().sql();
    String same =
        index.columns().stream()
            .map(name -> "%s.%s = `(new)`.%2$s".formatted(old, Sql.quote(name)))
            .collect(joining(" AND "));
    String gone = "NOT EXISTS (SELECT 1 FROM %s `(new)` WHERE %s)".formatted(stage.sql(), same);
    // A row whose key is taken in a slice that stays is absent too, so MySQL rejects it.
    String absent =
        "WHERE NOT EXISTS (SELECT 1 FROM %s WHERE %s AND %s)"
            .formatted(old, same, slices.shared(target.name(), "`(new)`"));
    if (target.refersToItself(connection)) {
      return writeTree(index, same, absent, gone);
    }
    long deleted = delete(gone);
    long updated = update(index, same);
    return new Counts(countStaged(""), insert(absent), updated, deleted);
  }

  /**
   * For a table that refers to itself. A row must move to its new parent before its old parent is
   * deleted, or ON DELETE CASCADE would delete the row and its children too.
   */
  private Counts writeTree(Index index, String same, String absent, String gone)
      throws SQLException {
    Optional<Counts> early = moveToNewParents(index, same, absent);
    long missing = countStaged(absent);
    long deleted = delete(gone);
    if (countStaged(absent) > missing) {
      throw new SQLIntegrityConstraintViolationException(
          "%s refers to itself, and a row that stays would be deleted with its parent. Keep that parent in the result, or first give the row another"
              .formatted(target.name()),
          "23000",
          MysqlErrorNumbers.ER_ROW_IS_REFERENCED_2);
    }
    long rows = countStaged("");
    if (early.isPresent()) {
      // A row with a NULL in its key matches none, so it was inserted and then deleted again.
      long inserted = early.get().inserted() - missing + insert(absent);
      // ON DELETE SET NULL may have changed rows that were already right.
      long updated = early.get().updated() + update(index, same);
      return new Counts(rows, inserted, updated, deleted - missing);
    }
    // The deletes may have freed a unique value that a new parent needs.
    Optional<Counts> late = moveToNewParents(index, same, absent);
    if (late.isPresent()) {
      return new Counts(rows, late.get().inserted(), late.get().updated(), deleted);
    }
    long updated = update(index, same);
    return new Counts(rows, insert(absent), updated, deleted);
  }

  /** Inserts, then updates. Empty, with nothing changed, if a constraint needs the usual order. */
  private Optional<Counts> moveToNewParents(Index index, String same, String absent)
      throws SQLException {
    Sql.execute(connection, "SAVEPOINT unchanged");
    try {
      return Optional.of(new Counts(0, insert(absent), update(index, same), 0));
    } catch (SQLIntegrityConstraintViolationException needsTheUsualOrder) {
      Sql.execute(connection, "ROLLBACK TO unchanged");
      return Optional.empty();
    }
  }

  private long delete(String condition) throws SQLException {
    String leaving = oldRows + " WHERE " + condition;
    slices.requireNoChildInAnother(connection, target, leaving);
    return Sql.execute(connection, "DELETE %s FROM %s".formatted(target.name().sql(), leaving));
  }

  private long countStaged(String where) throws SQLException {
    String count = "SELECT COUNT(*) FROM %s `(new)` %s".formatted(stage.sql(), where);
    return Sql.query(connection, count, row -> row.getLong(1)).get(0);
  }

  /** Unique values that change places are first moved out of each other's way. */
  private long update(Index index, String same) throws SQLException {
    String old = target.name().sql();
    String update = "UPDATE %s JOIN %s `(new)` ON %s SET ".formatted(oldRows, stage.sql(), same);
    String differences =
        update
            + columns.stream()
                .map(c -> old + "." + c.sql() + " = `(new)`." + c.sql())
                .collect(joining(", "))
            + " WHERE "
            + differ();
    try {
      return Sql.execute(connection, differences);
    } catch (SQLIntegrityConstraintViolationException taken) {
      List<Index> others = target.furtherKeys(index.columns(), Column.names(columns));
      List<Column> changeable =
          columns.stream()
              .filter(c -> !index.columns().contains(c.name()))
              .filter(c -> !Column.names(slices.columns()).contains(c.name()))
              .toList();
      for (Column column : SpareValues.columns(others, changeable)) {
        String spare = SpareValues.of(column, "`(new)`." + SERIAL).orElseThrow();
        Sql.execute(
            connection, update + old + "." + column.sql() + " = " + spare + " WHERE " + differ());
      }
      return Sql.execute(connection, differences);
    }
  }

  /** Without a key we cannot tell which row has changed, so all are written if any differs. */
  private Counts writeWhole() throws SQLException {
    List<String> wanted = checksum(stage.sql());
    long rows = Long.parseLong(wanted.get(0));
    if (wanted.equals(checksum(oldRows))) {
      return new Counts(rows, 0, 0, 0);
    }
    long deleted = delete("TRUE");
    return new Counts(rows, insert(""), 0, deleted);
  }

  private Counts writeUnpaired(LogRows rows, Index id) throws SQLException {
    String unpaired = "(%1$s) NOT IN (SELECT %1$s FROM " + rows.pair(id).replace("%", "%%") + ")";
    long deleted = delete(unpaired.formatted(Sql.quote(id.columns())));
    long inserted = insert("WHERE " + unpaired.formatted(SERIAL));
    return new Counts(countStaged(""), inserted, 0, deleted);
  }

  private long insert(String where) throws SQLException {
    String and = where.isEmpty() ? "WHERE " : where + " AND ";
    return log == null ? insertAll(where) : log.insert(range -> insertAll(and + range));
  }

  private long insertAll(String where) throws SQLException {
    String names = Sql.quote(Column.names(columns));
    return Sql.execute(
        connection,
        "INSERT INTO %1$s (%2$s) SELECT %2$s FROM %3$s `(new)` %4$s ORDER BY %5$s"
            .formatted(target.name().sql(), names, stage.sql(), where, SERIAL));
  }

  /** The number of rows, and one hash over all of them. */
  private List<String> checksum(String rows) throws SQLException {
    String sql =
        "SELECT /*+ SET_VAR(time_zone = '+00:00') */ COUNT(*), %s FROM %s"
            .formatted(RowHash.ofRowsThatMayRepeat(columns), rows);
    return Sql.query(connection, sql, row -> List.of(row.getString(1), row.getString(2))).get(0);
  }

  private String differ() {
    return columns.stream()
        .map(c -> exact(target.name().sql(), c) + " <=> " + exact("`(new)`", c))
        .collect(joining(" AND ", "NOT (", ")"));
  }

  /** The value in a form that no collation, time zone or rounding makes equal to another. */
  private static String exact(String table, Column column) {
    String value = table + "." + column.sql();
    return switch (column.dataType()) {
      case "timestamp" -> "UNIX_TIMESTAMP(" + value + ")";
      case "float" -> "CAST(" + value + " AS DOUBLE)";
      case "json" -> "CAST(" + value + " AS BINARY)";
      default -> column.collation() == null ? value : "CAST(" + value + " AS BINARY)";
    };
  }
}
