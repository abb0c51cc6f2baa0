package dev.flinkmysql.twopc.bookkeeping;

import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.TaskInfo;

/**
 * Keeps old writers out. A writer writes only on a session that holds its subtask's lock, and that
 * saw its own epoch after it got the lock. A new writer raises the epoch and then seizes the lock.
 * From then on the old one has no session that can write, and cannot get one.
 */
@Internal
public final class Fence extends BookkeepingTable {
  /** The row with this subtask holds the epoch at which the sink's history was forgotten. */
  private static final int FORGOTTEN = -1;

  /** The row with this subtask holds a hash of the target's name in place of an epoch. */
  private static final int TARGET = -2;

  /**
   * A sink's rows in the table.
   *
   * @param bySubtask the epoch of each subtask that has ever started
   * @param forgottenBefore the epoch at which the sink was last told to forget its history, or 0
   */
  public record Epochs(Map<Integer, Long> bySubtask, long forgottenBefore) {
    public long of(int subtask) {
      return bySubtask.getOrDefault(subtask, 0L);
    }

    /** Includes {@code forgottenBefore}, because the clock of whoever set it may be ahead. */
    public long newest() {
      return bySubtask.values().stream().reduce(forgottenBefore, Math::max);
    }
  }

  public Fence(SinkId sink) {
    super(
        sink,
        "sink_writers",
        "subtask INT NOT NULL, epoch BIGINT NOT NULL, PRIMARY KEY (sink, subtask)");
  }

  public Epochs epochs(Connection connection) throws SQLException {
    Map<Integer, Long> epochs = new HashMap<>();
    select(connection, "subtask, epoch", row -> Map.entry(row.getInt(1), row.getLong(2)))
        .forEach(row -> epochs.put(row.getKey(), row.getValue()));
    epochs.remove(TARGET);
    Long forgottenBefore = epochs.remove(FORGOTTEN);
    return new Epochs(epochs, forgottenBefore == null ? 0 : forgottenBefore);
  }

  /** Records that the runs with a lower epoch no longer count, so that none of them is resumed. */
  public void forgetAllBefore(Connection connection, long epoch) throws SQLException {
    write(connection, "REPLACE", List.of(List.of(FORGOTTEN, epoch)));
  }

  /** Records which table the sink writes, so that no other sink's rebuild deletes its rows. */
  public void noteTarget(Connection connection, TableName table) throws SQLException {
    String upsert = "INSERT INTO %s VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE epoch = ?";
    Sql.execute(
        connection, upsert.formatted(name().sql()), sink.name(), TARGET, hash(table), hash(table));
  }

  /** The other sinks that write the table. A script's default name shows its target too. */
  public List<String> rivals(Connection connection, TableName table) throws SQLException {
    Pattern byDefault = Pattern.compile("(?s).* -> " + Pattern.quote(table.name()) + "( #\\d+)?");
    String query =
        "SELECT sink, MAX(subtask = ? AND epoch = ?) FROM %s WHERE sink <> ? GROUP BY sink";
    return Sql.query(
            connection,
            query.formatted(name().sql()),
            row -> Map.entry(row.getString(1), row.getBoolean(2)),
            TARGET,
            hash(table),
            sink.name())
        .stream()
        .filter(other -> other.getValue() || byDefault.matcher(other.getKey()).matches())
        .map(Map.Entry::getKey)
        .toList();
  }

  private static long hash(TableName table) {
    return table.name().toLowerCase(Locale.ROOT).hashCode();
  }

  /** The subtasks that a task cleans up after: itself, and its share of those that were removed. */
  public Set<Integer> subtasksOf(Connection connection, TaskInfo task) throws SQLException {
    int index = task.getIndexOfThisSubtask();
    return Stream.concat(Stream.of(index), epochs(connection).bySubtask().keySet().stream())
        .filter(subtask -> subtask % task.getNumberOfParallelSubtasks() == index)
        .collect(Collectors.toSet());
  }

  /** Shuts out every earlier writer of these subtasks, and returns the new epoch. */
  public long raise(Connection connection, Set<Integer> subtasks) throws SQLException {
    // Epochs grow even if clocks are wrong. The clock is there for a server that was restored from
    // a backup, which would otherwise give out again the epochs that it has lost.
    long epoch = Math.max(epochs(connection).newest() + 1, System.currentTimeMillis());
    String update =
        "UPDATE " + name().sql() + " SET epoch = ? WHERE sink = ? AND subtask = ? AND epoch < ?";
    for (int subtask : subtasks) {
      // If two writers have computed the same epoch, the second changes no row, and must not use
      // it.
      long changed =
          write(connection, "INSERT IGNORE", List.of(List.of(subtask, epoch)))
              + Sql.execute(connection, update, epoch, sink.name(), subtask, epoch);
      if (changed == 0) {
        throw new SQLTransientException(
            "Two writers of sink '" + sink.name() + "' started at once");
      }
      sink.writingLock(subtask).seize(connection);
    }
    return epoch;
  }
}
