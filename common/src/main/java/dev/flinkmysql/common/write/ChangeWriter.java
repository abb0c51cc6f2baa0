package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableWatch;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * Applies upserts and deletes by key, in the caller's transaction. A change that MySQL rejects is
 * thrown, since skipping it would leave the table wrong.
 *
 * <p>Flink often sends an update as a delete and an insert. So deletes wait until the end of the
 * transaction, and one whose key comes back is never run: the row keeps its other columns, its
 * AUTO_INCREMENT id and its children.
 */
@Internal
public final class ChangeWriter implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The changes of one transaction, in batches that can be read more than once. */
  @FunctionalInterface
  public interface Batches {
    List<Change> read(int batch) throws SQLException;
  }

  private final Table checked;
  private final TableWatch watch;
  private final List<Column> columns;
  private final List<String> key;
  private final List<String> updates;
  private final boolean exact;

  /** An upsert replaces the columns written. The key is a unique key among them. */
  public ChangeWriter(Table table, List<Column> columns, List<String> key) {
    this(table, columns, key, List.of());
  }

  /**
   * With {@code updates}, an upsert runs these assignments of a {@link BatchInsert}, such as adding
   * to a counter. They need a table with no other unique key. After a delete it replaces the row.
   */
  public ChangeWriter(Table table, List<Column> columns, List<String> key, List<String> updates) {
    this(table, columns, key, updates, false);
  }

  private ChangeWriter(
      Table table, List<Column> columns, List<String> key, List<String> updates, boolean exact) {
    this.exact = exact;
    checked = table;
    watch = new TableWatch(table);
    this.columns = columns;
    this.key = key;
    this.updates = updates;
  }

  /**
   * For SQL, where ALICE and alice are two groups with two totals. If the table can hold only one
   * of them, the other is rejected, and a delete of one never removes the other.
   */
  public ChangeWriter withExactKeys() {
    return new ChangeWriter(checked, columns, key, updates, true);
  }

  /** Whether a unique value can pass between two keys, which must then share a transaction. */
  public boolean needsOneWriter() {
    return !new KeyedRows(checked, columns, RowKey.of(columns, key, exact)).otherKeys().isEmpty();
  }

  /** The columns as they are now, and stay until the caller's transaction ends. */
  public List<Column> currentColumns(Connection connection) throws SQLException {
    return watch.written(watch.current(connection), columns);
  }

  public void apply(Connection connection, List<Change> changes) throws SQLException {
    apply(connection, 1, batch -> changes);
  }

  /** Holds one batch in memory at a time. The caller rolls back if this throws. */
  public void apply(Connection connection, int count, Batches batches) throws SQLException {
    Table now = watch.current(connection);
    List<Column> written = watch.written(now, columns);
    KeyedRows rows = new KeyedRows(now, written, RowKey.of(written, key, exact));
    if (!updates.isEmpty()) {
      watch.requireSameUniqueKeys(now);
    } else if (now.uniqueKeys().stream().noneMatch(rows.key()::isSameAs)) {
      throw watch.changed("has no unique key on %s. Add it".formatted(key));
    }
    new PendingChanges(connection, rows, updates).apply(count, batches);
  }
}
