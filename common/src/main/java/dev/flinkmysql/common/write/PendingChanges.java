package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * Applies upserts and deletes by key, in one transaction. It holds the changes that it has read and
 * not yet made.
 *
 * <p>Flink often sends an update as a delete and an insert. So deletes wait, and one whose key
 * comes back is never run: the row keeps its other columns, its AUTO_INCREMENT id and its children.
 */
final class PendingChanges {
  private static final int DELETES_IN_MEMORY = 100_000;

  private final Connection connection;
  private final KeyedRows table;
  private final ReplaceRow update;

  /** The key's literal, for each key whose last change so far is a delete. */
  private final Map<Object, String> deletes = new LinkedHashMap<>();

  /** Rows that wait for another row's change, which may free a unique value or add a parent. */
  private final Map<Object, @Nullable Object[]> blocked = new LinkedHashMap<>();

  PendingChanges(Connection connection, KeyedRows table, ReplaceRow update) {
    this.connection = connection;
    this.table = table;
    this.update = update;
  }

  /**
   * Returns the number of batches applied. After {@code maxBytes} it ends at the first batch behind
   * which no change waits for a later one.
   */
  int apply(
      int count,
      FunctionWithException<Integer, List<InputRow>, SQLException> batches,
      long maxBytes)
      throws SQLException {
    int mostDeletes = DELETES_IN_MEMORY;
    long bytes = 0;
    for (int next = 1; next <= count; next++) {
      List<InputRow> changes = batches.apply(next - 1);
      add(changes);
      bytes += changes.stream().mapToLong(InputRow::bytes).sum();
      if (next < count && (deletes.size() > mostDeletes || bytes >= maxBytes) && mayDeleteNow()) {
        retryBlocked();
        deleteThoseThatStayAway(next, count, batches);
        if (deletes.isEmpty() && tryToStoreBlocked()) {
          return next;
        }
        mostDeletes = deletes.size() + DELETES_IN_MEMORY;
        bytes = 0;
      }
    }
    // Before the deletes too: a row that moves to another parent must not fall to a cascade.
    retryBlocked();
    table.delete(connection, List.copyOf(deletes.values()));
    table.storeOrThrow(connection, List.copyOf(blocked.values()));
    return count;
  }

  /** In a table that refers to itself, a later batch may move a child away from a deleted row. */
  private boolean mayDeleteNow() throws SQLException {
    return deletes.isEmpty() || !table.table().refersToItself(connection);
  }

  private void add(List<InputRow> changes) throws SQLException {
    // A delete and an upsert change places, so we must know which keys MySQL takes for equal.
    boolean reorders =
        !deletes.isEmpty() || !blocked.isEmpty() || changes.stream().anyMatch(InputRow::delete);
    List<@Nullable Object[]> rows = values(changes);
    List<Object> keys =
        reorders ? table.key().asCollated(connection, rows) : table.key().asSpelled(rows);
    Map<Object, Integer> lastDelete = new HashMap<>();
    for (int i = 0; i < changes.size(); i++) {
      if (changes.get(i).delete()) {
        lastDelete.put(keys.get(i), i);
      }
    }
    Map<Object, @Nullable Object[]> replacing = new LinkedHashMap<>();
    List<@Nullable Object[]> updating = new ArrayList<>();
    for (int i = 0; i < changes.size(); i++) {
      Object key = keys.get(i);
      blocked.remove(key);
      if (i < lastDelete.getOrDefault(key, -1)) {
        continue;
      }
      if (changes.get(i).delete()) {
        deletes.put(key, table.key().literal(rows.get(i)));
      } else if (deletes.remove(key) != null || update.equals(ReplaceRow.ALWAYS)) {
        replacing.remove(key);
        replacing.put(key, rows.get(i));
      } else {
        updating.add(rows.get(i));
      }
    }
    replace(List.copyOf(replacing.values()));
    new Upserts(table.table(), table.columns(), table.key())
        .write(connection, updating, update, BatchInsert.Rejections.THROW);
  }

  private void replace(List<@Nullable Object[]> rows) throws SQLException {
    if (table.storeAll(connection, rows)) {
      return;
    }
    List<Object> keys = table.key().asCollated(connection, rows);
    for (int i = 0; i < rows.size(); i++) {
      blocked.remove(keys.get(i));
      if (!table.store(connection, rows.get(i))) {
        blocked.put(keys.get(i), rows.get(i));
      }
    }
  }

  /** Returns false, with nothing changed, if a row needs a change that is still to come. */
  private boolean tryToStoreBlocked() throws SQLException {
    Sql.execute(connection, "SAVEPOINT before_blocked");
    try {
      table.storeOrThrow(connection, List.copyOf(blocked.values()));
      return true;
    } catch (SQLException e) {
      if (!SqlErrors.isFaultOfRow(e)) {
        throw e;
      }
      Sql.execute(connection, "ROLLBACK TO before_blocked");
      return false;
    }
  }

  private void retryBlocked() throws SQLException {
    for (Iterator<@Nullable Object[]> rows = blocked.values().iterator(); rows.hasNext(); ) {
      if (table.store(connection, rows.next())) {
        rows.remove();
      }
    }
  }

  /** Reads ahead for the keys that come back, and runs the deletes of all others. */
  private void deleteThoseThatStayAway(
      int from, int count, FunctionWithException<Integer, List<InputRow>, SQLException> batches)
      throws SQLException {
    Map<Object, String> gone = new LinkedHashMap<>(deletes);
    for (int batch = from; batch < count && !gone.isEmpty(); batch++) {
      table.key().asCollated(connection, values(batches.apply(batch))).forEach(gone::remove);
    }
    table.delete(connection, List.copyOf(gone.values()));
    // A key that comes back can be forgotten too, unless its upsert would add to the old row.
    deletes.keySet().removeIf(key -> update.equals(ReplaceRow.ALWAYS) || gone.containsKey(key));
  }

  static List<@Nullable Object[]> values(List<InputRow> rows) {
    return rows.stream().map(InputRow::values).toList();
  }
}
