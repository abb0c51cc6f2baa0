package dev.flinkmysql.periodic.analysis;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.common.write.ReplacingWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.periodic.rounds.RoundLog;
import dev.flinkmysql.periodic.rounds.RoundLog.Writes;
import dev.flinkmysql.periodic.tables.Endpoint;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a round's results in one subtask, and on the round's watermark makes the table equal to
 * them in one transaction. Readers see the old round or the new one. It needs no state: a failure
 * makes the source read the round again.
 */
record ReplaceSink<T>(
    MySql target, RoundLog log, List<String> names, Analysis.RowWriter<T> rowWriter)
    implements Sink<T> {

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return new Writer(context);
  }

  /** A TIMESTAMP was read as a time in UTC, and must be the same instant when it is written. */
  private static @Nullable Object convert(Column column, @Nullable Object value) throws BadRecord {
    return ValueRule.JAVA.convert(
        column,
        value instanceof LocalDateTime time && column.dataType().equals("timestamp")
            ? time.toInstant(ZoneOffset.UTC)
            : value);
  }

  private final class Writer implements SinkWriter<T> {
    private final Endpoint server;
    private final Counter retries;
    private final Counter rowsWritten;
    private final Counter rowsDeleted;

    /** The newest attempt seen. */
    private long attempt;

    /** The writer for the newest attempt, or null if that attempt does not count or is done. */
    private @Nullable ReplacingWriter results;

    Writer(WriterInitContext context) {
      retries = context.metricGroup().counter("writeRetries");
      server = Endpoint.of(target, retries);
      rowsWritten = context.metricGroup().counter("rowsWritten");
      rowsDeleted = context.metricGroup().counter("rowsDeleted");
    }

    @Override
    public void write(T result, Context context) throws InterruptedException {
      if (context.timestamp() == null) {
        throw new Fatal(PlanCheck.ONLY_EACH_ROUND);
      }
      ReplacingWriter writer = writerOf(context.timestamp());
      if (writer != null) {
        List<? extends @Nullable Object> values = rowWriter.values(result);
        if (values.size() != names.size()) {
          throw writer.rejected(
              "it has %s values for the columns %s".formatted(values.size(), names));
        }
        writer.add(values.toArray());
      }
    }

    /** A round with no results has a watermark too, which empties the table. */
    @Override
    public void writeWatermark(Watermark watermark) throws InterruptedException {
      ReplacingWriter writer = writerOf(watermark.getTimestamp());
      if (writer != null) {
        Writes writes = writer.commit(this::replaceIfNewest);
        rowsWritten.inc(writes.written());
        rowsDeleted.inc(writes.deleted());
        closeResults();
      }
      server.call(connection -> log.writerDone(connection, watermark.getTimestamp(), 0, 1));
    }

    private Writes replaceIfNewest(Connection connection, Replacement staged) throws SQLException {
      Replacement.Counts counts = staged.apply();
      return log.admit(
          connection, attempt, log.anchor(), new Writes(counts.written(), counts.deleted()));
    }

    /** Null for an attempt that was abandoned, and for the watermark of the input's end. */
    private @Nullable ReplacingWriter writerOf(long timestamp) {
      if (timestamp > attempt) {
        attempt = timestamp;
        closeResults();
        if (server.call(c -> log.isIntact(c, timestamp, List.of(log.anchor())))) {
          results = new ReplacingWriter(target, retries, log.anchor(), names, ReplaceSink::convert);
        }
      }
      return timestamp == attempt ? results : null;
    }

    private void closeResults() {
      IOUtils.closeQuietly(results);
      results = null;
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {
      closeResults();
      server.close();
    }
  }
}
