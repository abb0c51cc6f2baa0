package dev.flinkmysql.common.write;

import static java.util.stream.Collectors.joining;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TableWatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLIntegrityConstraintViolationException;
import java.sql.SQLTransientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * Makes a table, or some {@link Slices} of it, equal to a set of rows, in one transaction. The rows
 * first go to a TEMPORARY table, so their number is not limited by the heap, the binary log gets
 * only what differs, and a failure or a kill leaves nothing behind. It serves one {@link
 * ReplacingWriter}, on one connection.
 */
@Internal
public final class Replacement {
  static final String SERIAL = "`(row)`";

  /** The number of new rows, and the number that was written to get there. */
  public record Counts(long rows, long inserted, long updated, long deleted) {
    public long written() {
      return inserted + updated;
    }
  }

  /** The work of the transaction that replaces the rows. */
  @FunctionalInterface
  public interface Transaction<T> {
    T run(Connection connection, Replacement staged) throws SQLException;
  }

  private final Connection connection;
  private final Table target;
  private final List<Column> columns = new ArrayList<>();
  private final Optional<Index> key;
  private final TableName stage;
  private @Nullable StagedChanges changes;
  private @Nullable LogRows log;
  private Slices slices = Slices.WHOLE;

  /** The rows that are replaced, for a FROM clause. */
  private String oldRows = "";

  /** Reads the table's definition as it is now, and creates the temporary table to match. */
  Replacement(Connection connection, TableName name, List<String> names) throws SQLException {
    this.connection = connection;
    target =
        Table.find(connection, name).orElseThrow(() -> outage(name, "is missing. Put it back"));
    for (String column : names) {
      columns.add(
          target
              .column(column)
              .orElseThrow(
                  () -> outage(name, "has lost the column %s. Put it back".formatted(column))));
    }
    key = target.identifyingKey(names);
    stage = name.sibling("(new rows)");
    createStage();
  }

  /** Refuses a table that cannot be replaced, and an account that may not. */
  public static void require(Connection connection, Table target, List<Column> columns)
      throws SQLException {
    Refusal.Causes causes = Refusal.collect();
    causes.check(target::requireInnoDb);
    Privilege[] needed =
        target.identifyingKey(Column.names(columns)).isPresent()
            ? new Privilege[] {
              Privilege.SELECT, Privilege.INSERT, Privilege.UPDATE, Privilege.DELETE
            }
            : new Privilege[] {Privilege.SELECT, Privilege.INSERT, Privilege.DELETE};
    causes.check(() -> Privilege.require(connection, target, needed));
    causes.check(() -> Privilege.requireTemporaryTables(connection, target.name().database()));
    causes.throwIfAny();
  }

  Connection connection() {
    return connection;
  }

  /** The columns that are written, for which the rows must be converted. */
  List<Column> columns() {
    return columns;
  }

  /** A row that MySQL rejects is reported in the target's name. */
  void add(List<@Nullable Object[]> rows, BatchInsert.Rejections rejections) throws SQLException {
    new BatchInsert(stage, columns, List.of())
        .write(connection, rows, (position, e) -> rejections.rejected(position, renamed(e)));
  }

  /** In place of {@link #add}: the new rows are those that all of the changes leave. */
  void change(List<InputRow> rows, List<Integer> positionsOfKey) throws SQLException {
    if (changes == null) {
      changes = new StagedChanges(connection, stage.sibling("(changes)"), columns, definitions());
    }
    changes.add(rows, positionsOfKey);
  }

  private SQLException renamed(SQLException e) {
    String message = String.valueOf(e.getMessage()).replace(stage.name(), target.name().name());
    return SqlErrors.isFaultOfRow(e) && e.getErrorCode() != 0
        ? new SQLException(message, e.getSQLState(), e.getErrorCode())
        : e;
  }

  private void stageRemaining(StagedChanges last) throws SQLException {
    String copy =
        "INSERT INTO %1$s (%2$s) SELECT %2$s FROM %3$s ORDER BY %4$s"
            .formatted(stage.sql(), Sql.quote(Column.names(columns)), last.remaining(), SERIAL);
    try {
      Sql.overWholeTable(connection, c -> Sql.execute(c, copy));
    } catch (SQLException e) {
      throw renamed(e);
    }
  }

  /** Two replacements of a table take turns. After a failure, closing the connection rolls back. */
  <T> T commit(Transaction<T> transaction) throws SQLException {
    if (changes != null) {
      stageRemaining(changes);
    }
    NamedLock.onTable(connection, "replace", target.name()).await(connection);
    Sql.execute(connection, "START TRANSACTION");
    T result = transaction.run(connection, this);
    Sql.execute(connection, "COMMIT");
    // MySQL would count a connection that is only broken off in Aborted_clients.
    IOUtils.closeQuietly(connection);
    return result;
  }

  /** Locks the table's definition, and changes its rows. Call it from a {@link Transaction}. */
  public Counts apply() throws SQLException {
    return apply(Slices.WHOLE);
  }

  /** The same, but it leaves the rows of all other slices alone. */
  public Counts apply(Slices replaced) throws SQLException {
    return apply(replaced, c -> writeWhole());
  }

  /**
   * As {@link #apply()}, for a log. If the new rows do not hold its primary key, an old row that
   * equals a new one stays, with its id, its other columns and its children. A row that MySQL
   * rejects is left out. Neither holds for a table that refers to itself, whose rows depend on each
   * other.
   */
  public Counts applyAsLog(BiConsumer<InputRow, String> rejections) throws SQLException {
    if (target.refersToItself(connection)) {
      return apply();
    }
    log = new LogRows(connection, target, columns, stage, rejections);
    LogRows rows = log;
    Optional<Index> id = target.primaryKey();
    return apply(Slices.WHOLE, c -> id.isEmpty() ? writeWhole() : writeUnpaired(rows, id.get()));
  }

  private Counts apply(
      Slices replaced, FunctionWithException<Connection, Counts, SQLException> withoutKey)
      throws SQLException {
    TableWatch watch = new TableWatch(target);
    Table now = watch.current(connection);
    List<String> names = Column.names(columns);
    if (!watch.written(now, names).equals(columns) || !now.identifyingKey(names).equals(key)) {
      throw outage(target.name(), "was altered while its new rows were collected");
    }
    slices = replaced;
    oldRows = Sql.overWholeTable(connection, c -> slices.oldRows(c, now, stage));
    return Sql.overWholeTable(
        connection, c -> key.isPresent() ? writeDifferences(key.get()) : withoutKey.apply(c));
  }

  private static SQLException outage(TableName table, String problem) {
    return new SQLTransientException("%s %s. Its rows are unchanged.".formatted(table, problem));
  }

  private void createStage() throws SQLException {
    // The rows may be slow to come, and MySQL drops the table when it closes an idle connection.
    Sql.allowLongIdleTime(connection);
    String unique = key.map(index -> ", UNIQUE `key` " + index.partsSql()).orElse("");
    Sql.execute(
        connection,
        "CREATE TEMPORARY TABLE %s (%s%s) ENGINE = InnoDB"
            .formatted(stage.sql(), definitions(), unique));
  }

  private String definitions() {
    List<String> parts = new ArrayList<>(List.of(SERIAL + " BIGINT AUTO_INCREMENT PRIMARY KEY"));
    for (Column column : columns) {
      String collation = column.collation() == null ? "" : " COLLATE " + column.collation();
      parts.add(column.sql() + " " + column.columnType() + collation + " NULL");
    }
    return String.join(", ", parts);
  }

  /** Deletes come first and inserts last, so that a unique value is free before it is taken. */
  private Counts writeDifferences(Index index) throws SQLException {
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
