package dev.flinkmysql.twopc.sink;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import dev.flinkmysql.twopc.bookkeeping.TransactionTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;

/** The batches that wait for their checkpoint. They wait in MySQL, so a backlog costs no heap. */
final class Staging extends TransactionTable {
  Staging(SinkId sink) {
    super(sink, "sink_staging", "batch LONGBLOB NOT NULL,");
  }

  /** It is safe to repeat this if the connection broke before MySQL's answer arrived. */
  void put(Connection connection, TransactionId id, byte[] batch) throws SQLException {
    try {
      insert(connection, id, (Object) batch);
    } catch (SQLException e) {
      if (e.getErrorCode() != MysqlErrorNumbers.ER_DUP_ENTRY) {
        throw e;
      }
    }
  }

  Optional<byte[]> read(Connection connection, TransactionId id) throws SQLException {
    String select = "SELECT batch FROM " + name().sql() + KEY;
    return Sql.query(connection, select, row -> row.getBytes(1), key(id)).stream().findFirst();
  }
}
