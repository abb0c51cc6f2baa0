package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.write.DeadLetter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.function.SerializableFunction;

/**
 * Writes a batch when it is full, when its first record has waited long enough, and before every
 * checkpoint. It writes on the task's thread, so a slow MySQL slows the source and fills no memory.
 */
final class BatchingWriter<T> implements StatefulSinkWriter<T, LastRow> {
  private static final long LINGER_MILLIS = 100;
  private static final int MAX_RECORDS = 5_000;
  private static final long MAX_BYTES = 2 << 20;

  private final BatchingSink<T> sink;
  private final List<T> batch = new ArrayList<>();
  private final ProcessingTimeService timers;
  private final Session session;
  private final int subtask;
  private final Counter rowsWritten;
  private final Counter deadLetters;
  private long bytes;
  private long oldestAddedAt;
  private boolean timerSet;
  private long rowsReported;
  private long lettersReported;
  private String latestReason = "";

  /** One, but for a restore at a lower parallelism. */
  private List<LastRow> lastRows;

  private boolean checked;

  BatchingWriter(BatchingSink<T> sink, WriterInitContext context, List<LastRow> restored) {
    lastRows = restored;
    checked = restored.isEmpty();
    this.sink = sink;
    timers = context.getProcessingTimeService();
    session = new Session(sink.mysql(), context.metricGroup().counter("retries"));
    subtask = context.getTaskInfo().getIndexOfThisSubtask();
    rowsWritten = context.metricGroup().counter("rowsWritten");
    deadLetters = context.metricGroup().counter("deadLetters");
  }

  @Override
  public void write(T record, Context context) {
    if (batch.isEmpty()) {
      oldestAddedAt = timers.getCurrentProcessingTime();
      setTimer();
    }
    batch.add(record);
    bytes += sink.weigher().bytes(record);
    if (batch.size() >= MAX_RECORDS || bytes >= MAX_BYTES) {
      writeBatch();
    }
  }

  /** A checkpoint holds the offsets of these records, so a restore would not read them again. */
  @Override
  public void flush(boolean endOfInput) {
    writeBatch();
    report();
  }

  @Override
  public List<LastRow> snapshotState(long checkpoint) {
    return lastRows;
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
  private void onTimer(long time) {
    timerSet = false;
    if (time >= oldestAddedAt + LINGER_MILLIS) {
      writeBatch();
    } else {
      setTimer();
    }
  }

  private void writeBatch() {
    if (batch.isEmpty() && checked) {
      return;
    }
    List<DeadLetter> letters;
    try {
      letters = session.transaction(this::checkAndWrite);
    } catch (SQLException e) {
      throw SqlErrors.failure(e, sink.mysql());
    }
    rowsWritten.inc(batch.size() - letters.size());
    deadLetters.inc(letters.size());
    letters.forEach(letter -> latestReason = letter.reason());
    checked = true;
    rememberLastRow(letters);
    batch.clear();
    bytes = 0;
  }

  private List<DeadLetter> checkAndWrite(Connection connection) throws SQLException {
    for (LastRow row : lastRows) {
      row.requireIn(connection, sink.insert().table());
    }
    return batch.isEmpty() ? List.of() : sink.step().write(connection, batch);
  }

  private void rememberLastRow(List<DeadLetter> rejected) {
    SerializableFunction<T, LastRow> keyOfRow = sink.keyOfRow();
    Set<LastRow> notStored = new HashSet<>();
    rejected.forEach(letter -> notStored.add(LastRow.of(letter.message())));
    for (int i = batch.size() - 1; keyOfRow != null && i >= 0; i--) {
      LastRow row = keyOfRow.apply(batch.get(i));
      if (!notStored.contains(row)) {
        lastRows = List.of(row);
        return;
      }
    }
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
