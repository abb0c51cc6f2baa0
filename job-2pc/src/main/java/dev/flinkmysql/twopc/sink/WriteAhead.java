package dev.flinkmysql.twopc.sink;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.Positions;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Stages each batch as it fills, and moves it to the target when its checkpoint is complete. Until
 * then it holds no lock, so nobody ever waits for a checkpoint.
 */
final class WriteAhead implements Protocol {
  private final SinkPlan plan;
  private final SinkId sink;
  private final Staging staging;
  private final Destination destination;
  private boolean takeTurns;

  WriteAhead(SinkPlan plan) {
    this.plan = plan;
    sink = plan.sink();
    destination = plan.destination();
    staging = new Staging(sink);
  }

  @Override
  public int rowsPerBatch() {
    return 10 * BatchInsert.ROWS_PER_STATEMENT;
  }

  @Override
  public RowCounts write(WriterSession session, SinkBatch batch) throws SQLException {
    TransactionId id = session.nextId();
    byte[] bytes = BatchCodec.encode(batch);
    RecentBatches.put(key(id), bytes);
    return session.call(
        connection -> {
          if (destination.takesChanges()) {
            destination.checkChanges(connection, batch.records());
          }
          staging.put(connection, id, bytes);
          return new RowCounts(batch.records().rows().size(), batch.records().letters().size());
        });
  }

  /** A staged batch is committed to its table, so it is prepared already. */
  @Override
  public void prepare() {}

  /** The rows, their dead letters, their positions, the marker and the removal commit together. */
  @Override
  public TableWriter.Written commit(
      Connection connection,
      Committable committable,
      TransactionId first,
      long maxBytes,
      Supplier<Fatal> lost)
      throws SQLException {
    int count = committable.countFrom(first);
    @Nullable TopicPositions[] reached = new TopicPositions[count];
    TableWriter.Written written =
        apply(
            connection,
            count,
            maxBytes,
            (i, now) -> {
              SinkBatch batch = read(connection, first.plus(i), now).orElseThrow(lost);
              reached[i] = batch.reached();
              return batch.records();
            });
    new Markers(sink).mark(connection, first.plus(written.batches() - 1));
    for (int i = 0; i < written.batches(); i++) {
      TopicPositions positions = reached[i];
      if (positions != null) {
        new Positions(sink).store(connection, positions, first.plus(i));
      }
      RecentBatches.remove(key(first.plus(i)));
      // The delete decides between this commit and a new writer that discards the same batch.
      if (!staging.delete(connection, first.plus(i))) {
        throw lost.get();
      }
    }
    return written;
  }

  private Optional<SinkBatch> read(Connection connection, TransactionId id, Table now)
      throws SQLException {
    Optional<byte[]> recent = RecentBatches.get(key(id));
    OlderBatches older = new OlderBatches(now, destination.writer().rule());
    return (recent.isPresent() ? recent : staging.read(connection, id))
        .map(bytes -> BatchCodec.decode(bytes, older));
  }

  private RecentBatches.Key key(TransactionId id) {
    return new RecentBatches.Key(plan.mysql().address(), sink, id);
  }

  /**
   * Committers that share keys deadlock, and from then on take turns. Sorting by key would do too,
   * but could swap two updates of one key that are spelled differently, such as ALICE and alice.
   */
  private TableWriter.Written apply(
      Connection connection, int count, long maxBytes, TableWriter.Batches batches)
      throws SQLException {
    if (takeTurns) {
      sink.turn().await(connection);
    }
    try {
      TableWriter.Written written = destination.write(connection, count, batches, maxBytes);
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
