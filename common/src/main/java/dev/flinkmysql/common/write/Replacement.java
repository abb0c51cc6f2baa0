package dev.flinkmysql.common.write;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TableWatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;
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
    return apply(replaced, null);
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
    return apply(Slices.WHOLE, new LogRows(connection, target, columns, stage, rejections));
  }

  private Counts apply(Slices slices, @Nullable LogRows log) throws SQLException {
    TableWatch watch = new TableWatch(target);
    Table now = watch.current(connection);
    List<String> names = Column.names(columns);
    if (!watch.written(now, names).equals(columns) || !now.identifyingKey(names).equals(key)) {
      throw outage(target.name(), "was altered while its new rows were collected");
    }
    String oldRows = Sql.overWholeTable(connection, c -> slices.oldRows(c, now, stage));
    return Sql.overWholeTable(
        connection,
        c -> new Differences(c, target, columns, stage, slices, oldRows, log).write(key));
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
}
