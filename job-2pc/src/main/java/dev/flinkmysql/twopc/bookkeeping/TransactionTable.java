package dev.flinkmysql.twopc.bookkeeping;

import dev.flinkmysql.common.mysql.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;

/**
 * A table that has a row for each transaction. Rows are listed without locks and changed by their
 * whole key, since a locking scan would run into a prepared branch's marker.
 */
@Internal
public record TransactionTable(BookkeepingTable table) {
  private static final String KEY =
      " WHERE sink = ? AND subtask = ? AND epoch = ? AND sequence = ?";

  public TransactionTable(SinkId sink, String name, String moreColumns) {
    this(
        new BookkeepingTable(
            sink,
            name,
            """
            subtask INT NOT NULL, epoch BIGINT NOT NULL, sequence BIGINT NOT NULL,
            after_checkpoint BIGINT NOT NULL, %s PRIMARY KEY (sink, subtask, epoch, sequence)"""
                .formatted(moreColumns)));
  }

  public List<TransactionId> list(Connection connection) throws SQLException {
    return table.select(
        connection,
        "subtask, epoch, sequence, after_checkpoint",
        row -> new TransactionId(row.getInt(1), row.getLong(2), row.getLong(3), row.getLong(4)));
  }

  public Optional<byte[]> read(Connection connection, TransactionId id, String column)
      throws SQLException {
    String select = "SELECT " + column + " FROM " + table.name().sql() + KEY;
    return Sql.query(connection, select, row -> row.getBytes(1), key(id)).stream().findFirst();
  }

  public void insert(Connection connection, TransactionId id, Object... moreValues)
      throws SQLException {
    List<Object> values = new ArrayList<>(List.of(key(id)));
    values.add(id.afterCheckpoint());
    values.addAll(List.of(moreValues));
    String marks = "?" + ", ?".repeat(values.size() - 1);
    Sql.execute(
        connection,
        "INSERT INTO " + table.name().sql() + " VALUES (" + marks + ")",
        values.toArray());
  }

  /** False if there was no such row. */
  public boolean delete(Connection connection, TransactionId id) throws SQLException {
    return Sql.execute(connection, "DELETE FROM " + table.name().sql() + KEY, key(id)) > 0;
  }

  public void deleteIf(Connection connection, Predicate<TransactionId> condition)
      throws SQLException {
    for (TransactionId id : list(connection)) {
      if (condition.test(id)) {
        delete(connection, id);
      }
    }
  }

  private Object[] key(TransactionId id) {
    return new Object[] {table.sink().name(), id.subtask(), id.epoch(), id.sequence()};
  }
}
