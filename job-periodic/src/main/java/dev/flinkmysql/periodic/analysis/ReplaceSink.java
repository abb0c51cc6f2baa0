package dev.flinkmysql.periodic.analysis;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.periodic.access.Endpoint;
import dev.flinkmysql.periodic.bookkeeping.RoundLog;
import dev.flinkmysql.periodic.bookkeeping.RoundReplacement;
import dev.flinkmysql.periodic.bookkeeping.RoundReplacement.Around;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a round's results in one subtask, and on the round's watermark makes the table equal to
 * them in one transaction. Readers see the old round or the new one. It needs no state: a failure
 * makes the source read the round again.
 */
record ReplaceSink<T>(
    MySql target, RoundLog log, List<String> names, Analysis.RowWriter<T> rowWriter)
    implements Sink<T> {
  private static final int PAGE_BYTES = 1 << 20;

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return new Writer(context);
  }

  private final class Writer implements SinkWriter<T> {
    private final Endpoint server;
    private final Counter rowsWritten;
    private final Counter rowsDeleted;
    private final List<@Nullable Object[]> page = new ArrayList<>();
    private long pageBytes;

    /** The newest attempt seen. Its replacement is null if that attempt does not count. */
    private long attempt;

    private @Nullable RoundReplacement replacement;
    private List<Column> columns = List.of();

    Writer(WriterInitContext context) {
      server = Endpoint.of(target, context.metricGroup().counter("writeRetries"));
      rowsWritten = context.metricGroup().counter("rowsWritten");
      rowsDeleted = context.metricGroup().counter("rowsDeleted");
    }

    @Override
    public void write(T result, Context context) {
      if (context.timestamp() == null) {
        throw new Fatal(PlanCheck.ONLY_EACH_ROUND);
      }
      RoundReplacement open = replacementOf(context.timestamp());
      if (open != null) {
        @Nullable Object[] row = convert(rowWriter.values(result));
        page.add(row);
        pageBytes += BatchInsert.bytes(row);
        if (pageBytes >= PAGE_BYTES) {
          send(open);
        }
      }
    }

    /** A round with no results has a watermark too, which empties the table. */
    @Override
    public void writeWatermark(Watermark watermark) {
      RoundReplacement open = replacementOf(watermark.getTimestamp());
      if (open != null) {
        send(open);
        RoundLog.Writes writes = open.commit(log, attempt, Around.NOTHING);
        rowsWritten.inc(writes.written());
        rowsDeleted.inc(writes.deleted());
        replacement = null;
      }
      server.call(connection -> log.writerDone(connection, watermark.getTimestamp(), 0, 1));
    }

    /** Null for an attempt that was abandoned, and for the watermark of the input's end. */
    private @Nullable RoundReplacement replacementOf(long timestamp) {
      if (timestamp > attempt) {
        attempt = timestamp;
        page.clear();
        pageBytes = 0;
        replacement = null;
        if (server.call(c -> log.isIntact(c, timestamp, List.of(log.anchor())))) {
          // The table may have been altered since the last round.
          Table table =
              server
                  .call(c -> Table.find(c, log.anchor()))
                  .orElseThrow(() -> new IllegalStateException(log.anchor() + " is missing"));
          columns = names.stream().map(name -> column(table, name)).toList();
          replacement = new RoundReplacement(server, table, columns);
        }
      }
      return timestamp == attempt ? replacement : null;
    }

    private void send(RoundReplacement open) {
      open.add(page, Around.NOTHING);
      page.clear();
      pageBytes = 0;
    }

    private @Nullable Object[] convert(List<? extends @Nullable Object> values) {
      if (values.size() != columns.size()) {
        throw Endpoint.stop(
            "A result has %s values for the columns %s.".formatted(values.size(), names),
            "Correct the analysis");
      }
      @Nullable Object[] row = new Object[columns.size()];
      for (int i = 0; i < row.length; i++) {
        Object value = values.get(i);
        // A TIMESTAMP was read in UTC, and is the same instant when it is written.
        if (value instanceof LocalDateTime time && columns.get(i).dataType().equals("timestamp")) {
          value = time.toInstant(ZoneOffset.UTC);
        }
        try {
          row[i] = ColumnValues.convert(columns.get(i), value);
        } catch (BadRecord e) {
          throw Endpoint.stop(
              log.anchor() + " cannot store a result: " + e.reason(),
              "Change the column or the analysis");
        }
      }
      return row;
    }

    private Column column(Table table, String name) {
      return table
          .column(name)
          .orElseThrow(
              () ->
                  Endpoint.stop(
                      table.name() + " has lost its column " + Sql.quote(name) + ".",
                      "Put it back"));
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {
      server.close();
    }
  }
}
