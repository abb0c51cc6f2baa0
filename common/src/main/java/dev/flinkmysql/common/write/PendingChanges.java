package dev.flinkmysql.common.write;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One transaction of a {@link ChangeWriter}: the changes that it has read and not yet made. */
final class PendingChanges {
  private static final int DELETES_IN_MEMORY = 100_000;

  private final Connection connection;
  private final KeyedRows table;
  private final List<String> updates;

  /** The key's literal, for each key whose last change so far is a delete. */
  private final Map<Object, String> deletes = new LinkedHashMap<>();

  /** Rows that wait for another row's change, which may free a unique value or add a parent. */
  private final Map<Object, @Nullable Object[]> blocked = new LinkedHashMap<>();

  PendingChanges(Connection connection, KeyedRows table, List<String> updates) {
    this.connection = connection;
    this.table = table;
    this.updates = updates;
  }

  void apply(int count, ChangeWriter.Batches batches) throws SQLException {
    int limit = DELETES_IN_MEMORY;
    for (int batch = 0; batch < count; batch++) {
      add(batches.read(batch));
      if (deletes.size() > limit) {
        deleteThoseThatStayAway(batch + 1, count, batches);
        limit = deletes.size() + DELETES_IN_MEMORY;
      }
    }
    // Before the deletes too: a row that moves to another parent must not fall to a cascade.
    List<@Nullable Object[]> waiting = table.storeEach(connection, blocked.values());
    table.delete(connection, List.copyOf(deletes.values()));
    table.storeOrThrow(connection, waiting);
  }

  private void add(List<Change> changes) throws SQLException {
    // A delete and an upsert change places, so we must know which keys MySQL takes for equal.
    boolean reorders =
        !deletes.isEmpty() || !blocked.isEmpty() || changes.stream().anyMatch(Change::delete);
    List<Object> keys =
        reorders ? table.key().asCollated(connection, changes) : table.key().asSpelled(changes);
    Map<Object, Integer> lastDelete = new HashMap<>();
    for (int i = 0; i < changes.size(); i++) {
      if (changes.get(i).delete()) {
        lastDelete.put(keys.get(i), i);
      }
    }

    Map<Object, Change> replacing = new LinkedHashMap<>();
    List<@Nullable Object[]> updating = new ArrayList<>();
    for (int i = 0; i < changes.size(); i++) {
      Change change = changes.get(i);
      Object key = keys.get(i);
      blocked.remove(key);
      if (i < lastDelete.getOrDefault(key, -1)) {
        continue;
      }
      if (change.delete()) {
        deletes.put(key, table.key().literal(change.values()));
      } else if (deletes.remove(key) != null || updates.isEmpty()) {
        replacing.remove(key);
        replacing.put(key, change);
      } else {
        updating.add(change.values());
      }
    }
    replace(List.copyOf(replacing.values()));
    new BatchInsert(table.name(), table.columns(), updates).write(connection, updating);
  }

  private void replace(List<Change> upserts) throws SQLException {
    if (table.storeAll(connection, upserts.stream().map(Change::values).toList())) {
      return;
    }
    List<Object> keys = table.key().asCollated(connection, upserts);
    for (int i = 0; i < upserts.size(); i++) {
      @Nullable Object[] row = upserts.get(i).values();
      blocked.remove(keys.get(i));
      if (!table.store(connection, row)) {
        blocked.put(keys.get(i), row);
      }
    }
  }

  /** Frees memory by reading ahead for the keys that come back. */
  private void deleteThoseThatStayAway(int from, int count, ChangeWriter.Batches batches)
      throws SQLException {
    Map<Object, String> gone = new LinkedHashMap<>(deletes);
    for (int batch = from; batch < count; batch++) {
      table.key().asCollated(connection, batches.read(batch)).forEach(gone::remove);
    }
    table.delete(connection, List.copyOf(gone.values()));
    // A key that comes back needs no memory either, unless its upsert would add to the old row.
    deletes.keySet().removeIf(key -> updates.isEmpty() || gone.containsKey(key));
  }
}
