package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.common.TaskInfo;

/**
 * Keeps old writers out. A writer writes only on a session that holds its subtask's lock, and that
 * saw its own epoch after it got the lock. A new writer raises the epoch and then seizes the lock.
 * From then on the old one has no session that can write, and cannot get one.
 */
final class Fence {
  private final SinkId sink;
  private final TableName table;

  Fence(SinkId sink) {
    this.sink = sink;
    this.table = sink.table("sink_writers");
  }

  void create(Connection connection) throws SQLException {
    Table writers =
        Privilege.createIfMissing(
            connection,
            table,
            """
            (%s, subtask INT NOT NULL, epoch BIGINT NOT NULL, PRIMARY KEY (sink, subtask)
            ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC
            """
                .formatted(TransactionTable.SINK_COLUMN));
    writers.requireInnoDb();
    Privilege.require(connection, writers, Privilege.SELECT, Privilege.INSERT, Privilege.UPDATE);
  }

  /** The epoch of each subtask that has ever started. */
  private Map<Integer, Long> epochs(Connection connection) throws SQLException {
    return Sql.query(
            connection,
            "SELECT subtask, epoch FROM " + table.sql() + " WHERE sink = ?",
            row -> Map.entry(row.getInt(1), row.getLong(2)),
            sink.name())
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  long newestEpoch(Connection connection) throws SQLException {
    return epochs(connection).values().stream().max(Long::compare).orElse(0L);
  }

  /** The subtasks that a task cleans up after: itself, and its share of those that were removed. */
  Set<Integer> subtasksOf(Connection connection, TaskInfo task) throws SQLException {
    int index = task.getIndexOfThisSubtask();
    return Stream.concat(Stream.of(index), epochs(connection).keySet().stream())
        .filter(subtask -> subtask % task.getNumberOfParallelSubtasks() == index)
        .collect(Collectors.toSet());
  }

  /** Shuts out every earlier writer of these subtasks, and returns the new epoch. */
  long raise(Connection connection, Set<Integer> subtasks) throws SQLException {
    long epoch = newestEpoch(connection) + 1;
    for (int subtask : subtasks) {
      // Of two writers that computed the same epoch, the second must not share it with the first.
      long changed =
          Sql.execute(
                  connection,
                  "INSERT IGNORE INTO " + table.sql() + " VALUES (?, ?, ?)",
                  sink.name(),
                  subtask,
                  epoch)
              + Sql.execute(
                  connection,
                  "UPDATE "
                      + table.sql()
                      + " SET epoch = ? WHERE sink = ? AND subtask = ? AND epoch < ?",
                  epoch,
                  sink.name(),
                  subtask,
                  epoch);
      if (changed == 0) {
        throw new SQLException("Two writers of sink '" + sink.name() + "' started at once");
      }
      NamedLock.forWriting(sink, subtask).seize(connection);
    }
    return epoch;
  }

  /** Makes a new connection fit to write, unless the writer has been replaced. */
  void enter(Connection connection, int subtask, long epoch) throws SQLException {
    // Also before the lock, so that an old writer does not end its successor's session.
    requireEpoch(connection, subtask, epoch);
    NamedLock.forWriting(sink, subtask).seize(connection);
    requireEpoch(connection, subtask, epoch);
    // A branch ends with its session, and may be idle for a whole checkpoint interval.
    Sql.execute(connection, "SET SESSION wait_timeout = 86400");
  }

  void requireEpoch(Connection connection, int subtask, long epoch) throws SQLException {
    if (epochs(connection).getOrDefault(subtask, 0L) != epoch) {
      throw Failures.replaced(sink);
    }
  }
}
