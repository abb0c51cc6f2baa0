package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Writes straight into the target, in one XA branch for each checkpoint. A branch that breaks off
 * cannot be resumed: the task fails, and Flink replays its rows from the last checkpoint.
 */
final class Xa implements Protocol {
  private record Branch(TransactionId id, Connection connection) {}

  private final SinkId sink;
  private final XaBranches branches;
  private final Destination destination;
  private @Nullable Branch open;

  Xa(SinkId sink, Destination destination) {
    this.sink = sink;
    this.destination = destination;
    branches = new XaBranches(sink);
  }

  @Override
  public int rowsPerBatch() {
    return BatchInsert.ROWS_PER_STATEMENT;
  }

  @Override
  public RowCounts write(WriterSession session, SinkBatch batch) throws SQLException {
    if (open != null) {
      return write(open, batch);
    }
    // A branch with only this batch can be begun again, so an outage is waited out here.
    TransactionId id = session.nextId();
    return session.call(
        connection -> {
          branches.start(connection, id);
          new Markers(sink).mark(connection, id);
          open = new Branch(id, connection);
          return write(open, batch);
        });
  }

  private RowCounts write(Branch branch, SinkBatch batch) throws SQLException {
    if (batch.reached() != null) {
      new Positions(sink).store(branch.connection(), batch.reached(), branch.id());
    }
    TableWriter.Written written =
        destination.write(branch.connection(), 1, (i, now) -> batch.records(), 0);
    return new RowCounts(written.rows(), written.deadLetters());
  }

  @Override
  public void prepare() throws SQLException {
    if (open != null) {
      branches.prepare(open.connection(), open.id());
      open = null;
    }
  }

  /** The branch has no committed marker, so if MySQL does not know it, it was rolled back. */
  @Override
  public TableWriter.Written commit(
      Connection connection,
      Committable committable,
      TransactionId first,
      long maxBytes,
      Supplier<Fatal> lost)
      throws SQLException {
    if (!branches.commit(connection, first)) {
      throw lost.get();
    }
    return new TableWriter.Written(
        1, committable.counts().rows(), committable.counts().deadLetters());
  }
}
