package dev.flinkmysql.sql.write;

import dev.flinkmysql.common.write.BackgroundSession;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.Change;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * Writes independent rows on several connections at once. A scan is one query, and so one subtask;
 * spreading its rows here costs no shuffle, which batch mode would do on disk.
 */
final class ParallelWriter implements DirectSink.Writer {
  /** Neighbouring integer keys share a lane, so that two lanes seldom fill the same page. */
  private static final int RUN_OF_KEYS = 4096;

  private static final class Buffer {
    final BackgroundSession lane;
    List<Change> rows = new ArrayList<>();
    long bytes;

    Buffer(BackgroundSession lane) {
      this.lane = lane;
    }
  }

  private final DirectSink sink;
  private final InsertTarget target;
  private final DirectWrite write;
  private final Counter sent;
  private final List<Buffer> buffers;
  private final int firstOfKey;
  private long rows;

  ParallelWriter(DirectSink sink, SinkWriterMetricGroup metrics) {
    this.sink = sink;
    target = sink.target();
    write = new DirectWrite(sink);
    sent = metrics.getNumRecordsSendCounter();
    Counter retries = metrics.counter("retries", new ThreadSafeSimpleCounter());
    buffers =
        Stream.generate(() -> new Buffer(new BackgroundSession(target.mysql(), retries)))
            .limit(sink.lanes())
            .toList();
    firstOfKey = target.key().isEmpty() ? -1 : target.written().indexOf(target.key().get(0));
  }

  @Override
  public void write(RowData row, Context context) throws InterruptedException {
    @Nullable Object[] values = Rejections.valuesOrStop(target, row);
    Buffer buffer = buffers.get(Math.floorMod(spread(values), buffers.size()));
    buffer.rows.add(new Change(false, values));
    buffer.bytes += BatchInsert.bytes(values);
    sent.inc();
    if (buffer.rows.size() >= sink.batchRows() || buffer.bytes >= DirectSink.BATCH_BYTES) {
      send(buffer);
    }
  }

  /** The rows of one key take the same lane, so the last one wins. */
  private long spread(@Nullable Object[] values) {
    if (firstOfKey < 0) {
      return rows++ / sink.batchRows();
    }
    Object key = values[firstOfKey];
    if (key instanceof Long number) {
      return number / RUN_OF_KEYS;
    }
    return key instanceof byte[] raw ? Arrays.hashCode(raw) : Objects.hashCode(key);
  }

  @Override
  public void sendEarly() throws InterruptedException {
    for (Buffer buffer : buffers) {
      if (buffer.lane.isIdle()) {
        send(buffer);
      }
    }
  }

  @Override
  public void flush(boolean endOfInput) throws InterruptedException {
    for (Buffer buffer : buffers) {
      send(buffer);
    }
    // Sending nothing only waits for the batch before.
    for (Buffer buffer : buffers) {
      send(buffer);
    }
    if (endOfInput) {
      write.finish(buffers.get(0).lane);
    }
  }

  private void send(Buffer buffer) throws InterruptedException {
    List<Change> batch = buffer.rows;
    buffer.rows = new ArrayList<>();
    buffer.bytes = 0;
    try {
      if (batch.isEmpty()) {
        buffer.lane.await();
      } else {
        buffer.lane.start(session -> write.store(session, batch));
      }
    } catch (SQLException e) {
      throw Rejections.failure(target, e);
    }
  }

  @Override
  public void close() {
    buffers.forEach(buffer -> buffer.lane.close());
  }
}
