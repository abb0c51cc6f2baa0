package dev.flinkmysql.common.write;

import dev.flinkmysql.common.SharedCounter;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Writes rows and dead letters at least once. It sends them when a buffer is full, on a timer, and
 * before every checkpoint. Each connection stores one batch while the task fills the next, so a
 * slow MySQL slows the source and fills no memory. A subclass turns records into rows, and runs the
 * transactions.
 *
 * <p>A changelog needs two more rules. Flink often sends an update as a delete and an insert, and a
 * batch can end between the two, but an aligned checkpoint cannot. So deletes wait for the next
 * checkpoint. So do upserts that MySQL rejects, because a later change may free the unique value
 * that they need.
 */
@Internal
public abstract class BufferedSinkWriter<T> implements SinkWriter<T> {
  /** A connection, and the rows that wait for it. */
  private static final class Output {
    final BackgroundSession session;
    final RowBuffer buffer;
    int rowsAdded;

    Output(BackgroundSession session, RowBuffer buffer) {
      this.session = session;
      this.buffer = buffer;
    }
  }

  private final MySql mysql;
  private final boolean changelog;
  private final int maxRows;
  private final List<Output> outputs = new ArrayList<>();
  private boolean hasRejectedUpserts;

  /**
   * @param changelogKey the key of a changelog, or no columns if no row depends on a later one
   * @param connections 1 for a changelog, and wherever the order of the rows matters
   * @param maxRows after how many rows a buffer is sent, even if it has memory left
   */
  protected BufferedSinkWriter(
      MySql mysql,
      List<String> columns,
      List<String> changelogKey,
      int connections,
      int maxRows,
      MetricGroup metrics) {
    this.mysql = mysql;
    this.maxRows = maxRows;
    changelog = !changelogKey.isEmpty();
    Counter retries = metrics.counter("retries", new SharedCounter());
    for (int i = 0; i < connections; i++) {
      RowBuffer buffer = new RowBuffer(columns, changelogKey, maxRows, RowBuffer.BATCH_BYTES);
      outputs.add(new Output(new BackgroundSession(mysql, retries, this::failure), buffer));
    }
  }

  /**
   * Stores the first batch, and maybe further ones, and returns how many it has stored. It runs on
   * the connection's thread. Only a changelog has more than one batch at a time.
   */
  protected abstract int store(Session session, List<Batch> batches) throws SQLException;

  /** What the task throws for an error of {@link #store}. */
  protected RuntimeException failure(SQLException e) {
    return SqlErrors.failure(e, mysql);
  }

  /** The rows of one {@code group} use the same connection, and so keep their order. */
  protected final void add(InputRow row, long group) {
    Output output = outputs.get(Math.floorMod(group, outputs.size()));
    makeRoom(output, row.bytes());
    output.buffer.add(row);
    if (!row.delete() && ++output.rowsAdded >= maxRows && !hasRejectedUpserts) {
      send(output);
    }
  }

  protected final void add(DeadLetter letter) {
    makeRoom(outputs.get(0), letter.bytes());
    outputs.get(0).buffer.add(letter);
  }

  /** Calls {@link #sendWithoutCheckpoint} from now on, on the task's thread. */
  @SuppressWarnings("FutureReturnValueIgnored") // Flink fails the task if the callback throws.
  public final void sendEvery(long millis, ProcessingTimeService timers) {
    timers.registerTimer(
        timers.getCurrentProcessingTime() + millis,
        time -> {
          sendWithoutCheckpoint();
          sendEvery(millis, timers);
        });
  }

  /** Skips a connection that is busy, so that under load the batches stay large. */
  public final void sendWithoutCheckpoint() {
    for (Output output : outputs) {
      if (output.session.isIdle() && !hasRejectedUpserts) {
        send(output);
      }
    }
  }

  /** A checkpoint holds the offsets of these rows, so a restore would not read them again. */
  @Override
  public void flush(boolean endOfInput) {
    for (Output output : outputs) {
      startStoring(output, output.buffer.drain());
    }
    outputs.forEach(output -> output.session.await());
    hasRejectedUpserts = false;
  }

  /** Writes nothing: what is left came after the last checkpoint, and is read again. */
  @Override
  public final void close() {
    outputs.forEach(output -> output.session.close());
  }

  /** Starts the work on the first connection, after its batches. The next flush waits for it. */
  protected final void start(ThrowingConsumer<Session, SQLException> work) {
    outputs.get(0).session.start(work);
  }

  private void makeRoom(Output output, long bytes) {
    if (!output.buffer.hasRoomFor(bytes)) {
      send(output);
      if (hasRejectedUpserts) {
        // The upserts cannot wait any longer. Only the deletes can still free their values.
        flush(false);
      }
    }
  }

  private void send(Output output) {
    List<Batch> batches = output.buffer.drainExceptRecentDeletes();
    if (!changelog || batches.isEmpty()) {
      startStoring(output, batches);
      return;
    }
    output.rowsAdded = 0;
    // The task waits for this work, so the connection's thread may use the buffer.
    output.session.start(
        session -> {
          try {
            storeAll(session, batches);
            hasRejectedUpserts = false;
          } catch (SQLException e) {
            if (!SqlErrors.isFaultOfRow(e)) {
              throw e;
            }
            batches.forEach(batch -> batch.rows().forEach(output.buffer::add));
            hasRejectedUpserts = true;
          }
        });
    output.session.await();
  }

  /** With no batch, it still throws the error of the batch before. */
  private void startStoring(Output output, List<Batch> batches) {
    output.rowsAdded = 0;
    if (batches.isEmpty()) {
      output.session.await();
    } else {
      output.session.start(session -> storeAll(session, batches));
    }
  }

  private void storeAll(Session session, List<Batch> batches) throws SQLException {
    for (int stored = 0; stored < batches.size(); ) {
      stored += store(session, batches.subList(stored, batches.size()));
    }
  }
}
