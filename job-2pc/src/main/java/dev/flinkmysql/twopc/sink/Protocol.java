package dev.flinkmysql.twopc.sink;

import java.sql.SQLException;
import org.apache.flink.annotation.Internal;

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

  int rowsPerBatch();

  /** Puts a batch where no reader sees it yet. */
  RowCounts write(WriterSession session, SinkBatch batch) throws SQLException;

  /** Phase one, at the barrier: makes all that was written since the last one survive any crash. */
  void prepare() throws SQLException;

  /** Phase two: makes it visible, and returns what was not visible before. Can be repeated. */
  RowCounts commit(CommitterSession session, Committable committable)
      throws SQLException, InterruptedException;
}
