package dev.flinkmysql.twopc.bookkeeping;

import dev.flinkmysql.common.mysql.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * A table that has a row for each transaction. Rows are listed without locks and changed by their
 * whole key, because a locking scan would wait for the marker of a prepared XA branch.
 */
@Internal
public abstract class TransactionTable extends BookkeepingTable {
  protected static final String KEY =
      " WHERE sink = ? AND subtask = ? AND epoch = ? AND sequence = ?";

  protected TransactionTable(SinkId sink, String name, String moreColumns) {
    super(
        sink,
        name,
        """
        subtask INT NOT NULL, epoch BIGINT NOT NULL, sequence BIGINT NOT NULL,
        after_checkpoint BIGINT NOT NULL, %s PRIMARY KEY (sink, subtask, epoch, sequence)"""
            .formatted(moreColumns));
  }

  public List<TransactionId> list(Connection connection) throws SQLException {
    return select(
        connection,
        "subtask, epoch, sequence, after_checkpoint",
        row -> new TransactionId(row.getInt(1), row.getLong(2), row.getLong(3), row.getLong(4)));
  }

  protected void insert(Connection connection, TransactionId id, Object... more)
      throws SQLException {
    List<Object> row =
        new ArrayList<>(List.of(id.subtask(), id.epoch(), id.sequence(), id.afterCheckpoint()));
    row.addAll(List.of(more));
    write(connection, "INSERT", List.of(row));
  }

  /** False if there was no such row. */
  public boolean delete(Connection connection, TransactionId id) throws SQLException {
    return Sql.execute(connection, "DELETE FROM " + name().sql() + KEY, key(id)) > 0;
  }

  protected Object[] key(TransactionId id) {
    return new Object[] {sink.name(), id.subtask(), id.epoch(), id.sequence()};
  }
}
