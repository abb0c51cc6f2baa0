package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.twopc.bookkeeping.BookkeepingTable;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/** What MySQL holds of a sink, for a program that is about to start it. It creates nothing. */
public record SinkHistory(MySql mysql, SinkId sink) {

  /** The database is the target's. */
  public SinkHistory(MySql mysql, String database, String name) {
    this(mysql, new SinkId(name, database));
  }

  /**
   * A sink's default name is a prefix and its table's name. On a server that ignores letter case,
   * {@code Orders} and {@code orders} are one table, and so must be one sink. This returns the
   * table as it is spelled in the name under which MySQL already knows that sink, or else as typed.
   */
  @Internal
  public static TableName asFirstSpelled(MySql mysql, String prefix, TableName typed) {
    Fence writers = new Fence(new SinkId(typed.name(), typed.database()));
    String query = "SELECT DISTINCT sink FROM " + writers.name().sql() + " ORDER BY sink";
    List<String> sinks =
        mysql.check(
            connection ->
                connection.getMetaData().supportsMixedCaseIdentifiers()
                        || !writers.exists(connection)
                    ? List.of()
                    : Sql.query(connection, query, row -> row.getString(1)));
    List<String> spellings =
        sinks.stream()
            .filter(sink -> sink.startsWith(prefix))
            .map(sink -> sink.substring(prefix.length()))
            .filter(typed.name()::equalsIgnoreCase)
            .toList();
    return spellings.isEmpty() || spellings.contains(typed.name())
        ? typed
        : typed.sibling(spellings.get(0));
  }

  /** Where a run without state goes on in the topic. */
  public Bookmark bookmarkIn(KafkaTopic topic) {
    return Bookmark.find(mysql, sink, topic);
  }

  @Internal
  public boolean holdsCommits() {
    Markers markers = new Markers(sink);
    return mysql.check(
        connection -> markers.exists(connection) && !markers.list(connection).isEmpty());
  }

  /**
   * Makes the sink start as new. The target's rows stay. All checks come first, so a refusal
   * changes nothing. The markers go last: if the call breaks off, they refuse every start without
   * state until another call has finished the work.
   */
  @Internal
  public void forget(boolean deadLettersToo) {
    mysql.check(
        connection -> {
          Fence fence = new Fence(sink);
          if (!fence.exists(connection)) {
            return false;
          }
          boolean hasPositions = new Positions(sink).bothTablesExist(connection);
          for (BookkeepingTable table : SinkPlan.tables(sink, hasPositions)) {
            table.create(connection);
          }
          // A table of this name without that column is the user's own.
          Optional<Table> letters =
              Table.find(connection, sink.deadLetters())
                  .filter(table -> deadLettersToo && table.column("writer").isPresent());
          if (letters.isPresent()) {
            Privilege.require(connection, letters.get(), Privilege.SELECT, Privilege.DELETE);
          }
          Set<Integer> subtasks = fence.epochs(connection).bySubtask().keySet();
          for (int subtask : subtasks) {
            requireUnused(connection, sink.writingLock(subtask));
            requireUnused(connection, sink.committingLock(subtask));
          }
          // The new epoch stops a writer that has lost its connection just now, and so holds no
          // lock.
          fence.forgetAllBefore(connection, fence.raise(connection, subtasks));
          new PreparedTransactions(sink).discardIf(connection, id -> true);
          if (letters.isPresent()) {
            String delete = "DELETE FROM " + sink.deadLetters().sql() + " WHERE writer = ?";
            Sql.execute(connection, delete, sink.name());
          }
          if (hasPositions) {
            new Positions(sink).forget(connection);
          }
          new Markers(sink).clear(connection);
          return true;
        });
  }

  long newestEpoch() {
    Fence fence = new Fence(sink);
    return mysql.check(
        connection -> fence.exists(connection) ? fence.epochs(connection).newest() : 0L);
  }

  private void requireUnused(Connection connection, NamedLock lock) throws SQLException {
    OptionalLong holder = lock.takeOrHolder(connection, 2);
    if (holder.isPresent()) {
      throw new Refusal(
          "Sink '%s' is running. Stop its job or, if its host is gone, run: KILL %s;"
              .formatted(sink.name(), holder.getAsLong()));
    }
  }
}
