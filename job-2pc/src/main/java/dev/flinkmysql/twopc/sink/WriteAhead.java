package dev.flinkmysql.twopc.sink;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Stages each batch as it fills, and moves it to the target when its checkpoint is complete. Until
 * then it holds no lock, so nobody ever waits for a checkpoint.
 */
@Internal
public final class WriteAhead implements Protocol {
  private final SinkId sink;
  private final Staging staging;
  private final BatchCodec codec;
  private final Destination destination;
  private boolean takeTurns;

  public WriteAhead(SinkId sink, List<Column> columns, Destination destination) {
    this.sink = sink;
    this.destination = destination;
    staging = new Staging(sink);
    codec = new BatchCodec(columns);
  }

  @Override
  public int rowsPerBatch() {
    return 10 * BatchInsert.ROWS_PER_STATEMENT;
  }

  @Override
  public RowCounts write(WriterSession session, SinkBatch batch) throws SQLException {
    TransactionId id = session.nextId();
    byte[] bytes = BatchCodec.encode(batch);
    return session.call(
        connection -> {
          staging.put(connection, id, bytes);
          return batch.counts();
        });
  }

  /** A staged batch is committed to its table, so it is prepared already. */
  @Override
  public void prepare() {}

  @Override
  public Committed runStep(
      Session session, FunctionWithException<Connection, Committed, SQLException> step)
      throws SQLException {
    return session.transaction(step);
  }

  /** The rows, their dead letters, their positions, the marker and the removal commit together. */
  @Override
  public Committed commit(
      Connection connection, Committable committable, TransactionId first, Supplier<Fatal> lost)
      throws SQLException {
    // A delete and the insert that takes it back may lie in different batches.
    int count = destination instanceof ChangeDestination ? committable.countFrom(first) : 1;
    RowCounts written =
        apply(
            connection,
            count,
            i -> {
              SinkBatch batch =
                  codec.decode(staging.read(connection, first.plus(i)).orElseThrow(lost));
              if (batch.reached() != null) {
                new Positions(sink).store(connection, batch.reached(), first.plus(i));
              }
              return batch;
            });
    new Markers(sink).mark(connection, first.plus(count - 1));
    for (int i = 0; i < count; i++) {
      // The delete decides between this commit and a new writer that discards the same batch.
      if (!staging.delete(connection, first.plus(i))) {
        throw lost.get();
      }
    }
    return new Committed(count, written);
  }

  /**
   * Committers that share keys deadlock, and from then on take turns. Sorting by key would do too,
   * but could swap two updates of one key that are spelled differently, such as ALICE and alice.
   */
  private RowCounts apply(Connection connection, int count, Destination.Batches batches)
      throws SQLException {
    if (takeTurns) {
      sink.turn().await(connection);
    }
    try {
      RowCounts written = destination.write(connection, count, batches);
      if (takeTurns) {
        sink.turn().release(connection);
      }
      return written;
    } catch (SQLException e) {
      takeTurns |= e.getErrorCode() == MysqlErrorNumbers.ER_LOCK_DEADLOCK;
      throw e;
    }
  }
}
