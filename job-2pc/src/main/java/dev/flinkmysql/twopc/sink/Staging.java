package dev.flinkmysql.twopc.sink;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.rows.Batch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** The batches that wait for their checkpoint. They wait in MySQL, so a backlog costs no heap. */
final class Staging {
  private final TransactionTable batches;
  private final BatchCodec codec;

  Staging(SinkId sink, List<String> columns) {
    batches = new TransactionTable(sink, sink.table("sink_staging"));
    codec = new BatchCodec(columns);
  }

  void create(Connection connection) throws SQLException {
    batches.create(connection, "batch LONGBLOB NOT NULL,");
  }

  /** Can be repeated when only its answer was lost. */
  void put(Connection connection, TransactionId id, Batch batch) throws SQLException {
    try {
      batches.insert(connection, id, codec.encode(batch));
    } catch (SQLException e) {
      if (e.getErrorCode() != MysqlErrorNumbers.ER_DUP_ENTRY) {
        throw e;
      }
    }
  }

  /**
   * Reads and deletes, in the caller's transaction. Only the delete takes a lock, so it decides
   * between a committer and a restored writer that is discarding the same batch.
   */
  Optional<Batch> take(Connection connection, TransactionId id) throws SQLException {
    Optional<Batch> batch = batches.read(connection, id, "batch").map(codec::decode);
    return batches.delete(connection, id) ? batch : Optional.empty();
  }

  void discardIf(Connection connection, Predicate<TransactionId> condition) throws SQLException {
    batches.deleteIf(connection, condition);
  }
}
