package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.rows.Batch;
import dev.flinkmysql.common.rows.BatchInsert;
import dev.flinkmysql.common.rows.DeadLetter;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;

/**
 * Writes a batch when it is full, when its first record has waited long enough, and before every
 * checkpoint. It writes on the task's thread, so a slow MySQL slows the source and fills no memory.
 */
final class BatchingWriter<T> implements SinkWriter<T> {
  private static final long LINGER_MILLIS = 100;

  private final BatchingSink<T> sink;
  private final Batch batch = new Batch(BatchInsert.ROWS_PER_STATEMENT);
  private final ProcessingTimeService timers;
  private final Session session;
  private final int subtask;
  private final Counter rowsWritten;
  private final Counter deadLetters;
  private long oldestAddedAt;
  private boolean timerSet;
  private long rowsReported;
  private long lettersReported;
  private String latestReason = "";

  BatchingWriter(BatchingSink<T> sink, WriterInitContext context) {
    this.sink = sink;
    timers = context.getProcessingTimeService();
    session =
        new Session(BatchInsert.tuned(sink.mysql()), context.metricGroup().counter("retries"));
    subtask = context.getTaskInfo().getIndexOfThisSubtask();
    rowsWritten = context.metricGroup().counter("rowsWritten");
    deadLetters = context.metricGroup().counter("deadLetters");
  }

  @Override
  public void write(T record, Context context) throws IOException {
    if (batch.isEmpty()) {
      oldestAddedAt = timers.getCurrentProcessingTime();
      setTimer();
    }
    sink.mapping().add(record, batch);
    if (batch.isFull()) {
      writeBatch();
    }
  }

  /** A checkpoint holds the offsets of these records, so a restore would not read them again. */
  @Override
  public void flush(boolean endOfInput) throws IOException {
    writeBatch();
    report();
  }

  /** Writes nothing: what is left came after the last checkpoint, and will be replayed. */
  @Override
  public void close() {
    session.close();
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Flink fails the task if the callback throws.
  private void setTimer() {
    if (!timerSet) {
      timerSet = true;
      timers.registerTimer(oldestAddedAt + LINGER_MILLIS, this::onTimer);
    }
  }

  /** A timer outlives a batch that filled up, and must not cut the next one short. */
  private void onTimer(long time) throws IOException {
    timerSet = false;
    if (time >= oldestAddedAt + LINGER_MILLIS) {
      writeBatch();
    } else {
      setTimer();
    }
  }

  private void writeBatch() throws IOException {
    if (batch.isEmpty()) {
      return;
    }
    List<DeadLetter> letters;
    try {
      letters = session.transaction(connection -> sink.insert().write(connection, batch));
    } catch (SQLException e) {
      throw new IOException("Cannot write to " + sink.insert().table(), e);
    }
    rowsWritten.inc(batch.rows().size() + batch.deadLetters().size() - letters.size());
    deadLetters.inc(letters.size());
    letters.forEach(letter -> latestReason = letter.reason());
    batch.clear();
  }

  private void report() {
    long rows = rowsWritten.getCount() - rowsReported;
    long letters = deadLetters.getCount() - lettersReported;
    rowsReported += rows;
    lettersReported += letters;
    if (rows > 0) {
      Progress.say("Subtask %s: %s rows to %s".formatted(subtask, rows, sink.insert().table()));
    }
    if (letters > 0) {
      Progress.say(
          "Subtask %s: %s to %s, the latest for: %s"
              .formatted(subtask, letters, sink.insert().deadLetters().table(), latestReason));
    }
  }
}
