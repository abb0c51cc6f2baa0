package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Where rows wait between a checkpoint's barrier and its completion. Each writer and each committer
 * has an instance of its own.
 */
@Internal
public interface Protocol {
  /** Stored in checkpoints, so that a run can commit what a run with the other one prepared. */
  enum Kind {
    WRITE_AHEAD,
    XA
  }

  /** How many transactions one step of phase two has dealt with, and the rows that it wrote. */
  record Committed(int transactions, RowCounts counts) {}

  int rowsPerBatch();

  /** Puts a batch where no reader sees it yet. */
  RowCounts write(WriterSession session, SinkBatch batch) throws SQLException;

  /** Phase one, at the barrier: makes all that was written since the last one survive any crash. */
  void prepare() throws SQLException;

  /** Runs one step of phase two, in a MySQL transaction if the protocol needs one. It may retry. */
  Committed runStep(
      Session session, FunctionWithException<Connection, Committed, SQLException> step)
      throws SQLException;

  /**
   * Phase two: makes {@code first} visible, and as many of the committable's next transactions as
   * the protocol commits together with it. The committer has checked that {@code first} is next.
   *
   * @param lost what to throw if one of them is no longer prepared
   */
  Committed commit(
      Connection connection, Committable committable, TransactionId first, Supplier<Fatal> lost)
      throws SQLException;
}
