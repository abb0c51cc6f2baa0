package dev.flinkmysql.sql.write;

import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.write.BackgroundSession;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.Change;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * Writes a changelog directly. Flink often sends an update as a delete and an insert, and a batch
 * can end between the two. An aligned checkpoint cannot. So upserts go at once, and deletes wait
 * for the next checkpoint or the end of the input. So do upserts that MySQL rejects, since a later
 * change may free the unique value that they need.
 */
final class ChangelogWriter implements DirectSink.Writer {
  /** Beyond this, the older half of the deletes is sent: their inserts would have come by now. */
  private static final int MOST_DELETES = 50_000;

  private static final long MOST_BYTES_REJECTED = 16 << 20;

  private final DirectSink sink;
  private final InsertTarget target;
  private final DirectWrite write;
  private final Counter sent;
  private final BackgroundSession lane;
  private final int[] key;
  private final Map<List<@Nullable Object>, Change> upserts = new LinkedHashMap<>();
  private final Map<List<@Nullable Object>, Change> deletes = new LinkedHashMap<>();
  private long bytes;
  private boolean rejected;

  ChangelogWriter(DirectSink sink, SinkWriterMetricGroup metrics) {
    this.sink = sink;
    target = sink.target();
    write = new DirectWrite(sink);
    sent = metrics.getNumRecordsSendCounter();
    lane = new BackgroundSession(target.mysql(), metrics.counter("retries"));
    key = target.key().stream().mapToInt(target.written()::indexOf).toArray();
  }

  @Override
  public void write(RowData row, Context context) throws InterruptedException {
    Change change = new Change(InsertTarget.isDelete(row), Rejections.valuesOrStop(target, row));
    List<@Nullable Object> id = new ArrayList<>(key.length);
    for (int position : key) {
      Object value = change.values()[position];
      id.add(value instanceof byte[] raw ? ByteBuffer.wrap(raw) : value);
    }
    (change.delete() ? upserts : deletes).remove(id);
    (change.delete() ? deletes : upserts).put(id, change);
    bytes += BatchInsert.bytes(change.values());
    sent.inc();
    if (deletes.size() > MOST_DELETES || bytes > MOST_BYTES_REJECTED) {
      if (!trySend(deletes.size() / 2)) {
        flush(false);
      }
    } else if (upserts.size() >= sink.batchRows() || bytes >= DirectSink.BATCH_BYTES) {
      sendEarly();
    }
  }

  @Override
  public void sendEarly() throws InterruptedException {
    rejected = rejected || !trySend(0);
  }

  @Override
  public void flush(boolean endOfInput) throws InterruptedException {
    try {
      send(deletes.size());
    } catch (SQLException e) {
      throw Rejections.failure(target, e);
    }
    if (endOfInput) {
      write.finish(lane);
    }
  }

  private boolean trySend(int oldestDeletes) throws InterruptedException {
    try {
      send(oldestDeletes);
      return true;
    } catch (SQLException e) {
      if (SqlErrors.isFaultOfRow(e)) {
        lane.forgetFailure();
        return false;
      }
      throw Rejections.failure(target, e);
    }
  }

  private void send(int oldestDeletes) throws SQLException, InterruptedException {
    List<List<@Nullable Object>> gone = deletes.keySet().stream().limit(oldestDeletes).toList();
    List<Change> batch = new ArrayList<>(deletes.values().stream().limit(oldestDeletes).toList());
    batch.addAll(upserts.values());
    if (!batch.isEmpty()) {
      lane.start(session -> write.store(session, batch));
      lane.await();
    }
    gone.forEach(deletes::remove);
    upserts.clear();
    bytes = 0;
    rejected = false;
  }

  @Override
  public void close() {
    lane.close();
  }
}
