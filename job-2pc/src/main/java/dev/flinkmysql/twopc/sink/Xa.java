package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * Writes straight into the target, in one XA branch for each checkpoint. A branch that breaks off
 * cannot be resumed: the task fails, and Flink replays its rows from the last checkpoint.
 */
@Internal
public final class Xa implements Protocol {
  private record Branch(TransactionId id, Connection connection) {}

  private final SinkId sink;
  private final XaBranches branches;
  private final Destination destination;
  private @Nullable Branch open;

  public Xa(SinkId sink, Destination destination) {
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
    if (open == null) {
      open = begin(session, session.nextId());
    }
    if (batch.reached() != null) {
      new Positions(sink).store(open.connection(), batch.reached(), open.id());
    }
    return destination.write(open.connection(), 1, index -> batch);
  }

  private Branch begin(WriterSession session, TransactionId id) throws SQLException {
    return session.call(
        connection -> {
          branches.start(connection, id);
          new Markers(sink).mark(connection, id);
          return new Branch(id, connection);
        });
  }

  @Override
  public void prepare() throws SQLException {
    if (open != null) {
      branches.prepare(open.connection(), open.id());
      open = null;
    }
  }

  /** MySQL refuses XA COMMIT inside another transaction. */
  @Override
  public Committed runStep(
      Session session, FunctionWithException<Connection, Committed, SQLException> step)
      throws SQLException {
    return session.call(step);
  }

  /** The branch has no committed marker, so if MySQL does not know it, it was rolled back. */
  @Override
  public Committed commit(
      Connection connection, Committable committable, TransactionId first, Supplier<Fatal> lost)
      throws SQLException {
    if (!branches.commit(connection, first)) {
      throw lost.get();
    }
    return new Committed(1, committable.counts());
  }
}
