package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.DeadLetters;
import dev.flinkmysql.twopc.bookkeeping.BookkeepingTable;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.bookkeeping.Fence;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerialization;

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
    forget(deadLettersToo, false);
  }

  /**
   * As {@link #forget}, but it leaves the marker that is returned. So from now on the sink starts
   * only in the job that was planned before this call, or from that job's state.
   */
  @Internal
  public TransactionId beginRebuild() {
    return Markers.beginOfRebuild(forget(false, true));
  }

  /** Whether a writer could restore these states of {@link MySqlSink}, and go on. */
  @Internal
  public boolean isLevelWith(long checkpoint, List<byte[]> writerStates) throws IOException {
    List<WriterState> states = new ArrayList<>();
    for (byte[] bytes : writerStates) {
      states.add(
          SimpleVersionedSerialization.readVersionAndDeSerialize(StoredForms.WRITER_STATE, bytes));
    }
    long newestEpoch = states.stream().mapToLong(WriterState::newestEpoch).min().orElse(0);
    return !states.isEmpty()
        && mysql.check(
            connection -> {
              for (BookkeepingTable table : SinkPlan.tables(sink, false)) {
                if (!table.exists(connection)) {
                  return false;
                }
              }
              List<TransactionId> prepared = new PreparedTransactions(sink).list(connection);
              List<TransactionId> markers = new Markers(sink).list(connection);
              Expectation.Stored stored =
                  new Expectation.Stored(new Fence(sink).epochs(connection), markers, Map.of());
              return Expectation.atRestore(checkpoint, newestEpoch).compareWith(stored)
                      == Expectation.Verdict.LEVEL
                  && states.stream()
                      .flatMap(state -> state.prepared().stream())
                      .allMatch(id -> id.isCommitted(markers) || prepared.contains(id));
            });
  }

  /** Returns the epoch at which the history now begins. */
  private long forget(boolean deadLettersToo, boolean rebuild) {
    return mysql.check(
        connection -> {
          Fence fence = new Fence(sink);
          if (!fence.exists(connection)) {
            return 0L;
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
          requireUnused(connection, sink.rebuildingLock());
          for (int subtask : subtasks) {
            requireUnused(connection, sink.writingLock(subtask));
            requireUnused(connection, sink.committingLock(subtask));
          }
          // The new epoch stops a writer that has lost its connection just now, and so holds no
          // lock.
          long epoch = fence.raise(connection, subtasks);
          fence.forgetAllBefore(connection, epoch);
          new PreparedTransactions(sink).discardIf(connection, id -> true);
          if (letters.isPresent()) {
            new DeadLetters(sink.deadLetters(), sink.name()).clear(connection);
          }
          if (hasPositions) {
            new Positions(sink).forget(connection);
          }
          Sql.execute(connection, "START TRANSACTION");
          new Markers(sink).clear(connection);
          if (rebuild) {
            new Markers(sink).mark(connection, Markers.beginOfRebuild(epoch));
          }
          Sql.execute(connection, "COMMIT");
          return epoch;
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
