package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.Supplier;

/**
 * Where rows wait between a checkpoint's barrier and its completion. Each writer and each committer
 * has an instance of its own.
 */
interface Protocol {
  /** Stored in checkpoints, so that a run can commit what a run with the other one prepared. */
  enum Kind {
    WRITE_AHEAD,
    XA
  }

  int rowsPerBatch();

  /** Puts a batch where no reader sees it yet. */
  RowCounts write(WriterSession session, SinkBatch batch) throws SQLException;

  /** Phase one, at the barrier: makes all that was written since the last one survive any crash. */
  void prepare() throws SQLException;

  /**
   * Phase two: makes the first transaction visible, and perhaps some after it, together with their
   * marker. The committer has checked that they are next. For write-ahead it has also started a
   * MySQL transaction.
   *
   * @param maxBytes after this much input it takes a further transaction only if a change depends
   *     on it
   * @param lost what to throw if one of them is no longer prepared
   */
  TableWriter.Written commit(
      Connection connection,
      Committable committable,
      TransactionId first,
      long maxBytes,
      Supplier<Fatal> lost)
      throws SQLException;
}
