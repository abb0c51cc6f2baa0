package dev.flinkmysql.twopc.sink;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.twopc.bookkeeping.BookkeepingTable;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import dev.flinkmysql.twopc.bookkeeping.TransactionTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;

/** The batches that wait for their checkpoint. They wait in MySQL, so a backlog costs no heap. */
@Internal
public final class Staging {
  private final TransactionTable batches;

  public Staging(SinkId sink) {
    batches = new TransactionTable(sink, "sink_staging", "batch LONGBLOB NOT NULL,");
  }

  public BookkeepingTable table() {
    return batches.table();
  }

  public List<TransactionId> list(Connection connection) throws SQLException {
    return batches.list(connection);
  }

  public void discardIf(Connection connection, Predicate<TransactionId> condition)
      throws SQLException {
    batches.deleteIf(connection, condition);
  }

  /** Can be repeated when only its answer was lost. */
  void put(Connection connection, TransactionId id, byte[] batch) throws SQLException {
    try {
      batches.insert(connection, id, (Object) batch);
    } catch (SQLException e) {
      if (e.getErrorCode() != MysqlErrorNumbers.ER_DUP_ENTRY) {
        throw e;
      }
    }
  }

  Optional<byte[]> read(Connection connection, TransactionId id) throws SQLException {
    return batches.read(connection, id, "batch");
  }

  /** False if it was gone. */
  boolean delete(Connection connection, TransactionId id) throws SQLException {
    return batches.delete(connection, id);
  }
}
