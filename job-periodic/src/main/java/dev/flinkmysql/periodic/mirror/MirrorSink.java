package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.periodic.rounds.RoundLog;
import dev.flinkmysql.periodic.rounds.RoundLog.Writes;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.Servers;
import dev.flinkmysql.periodic.tables.TablePair;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Commits each page as it comes, so a checkpoint finds nothing to flush. Pages are upserts and
 * deletes by key, which can be repeated, so no two-phase commit is needed.
 */
@Internal
public record MirrorSink(Servers servers, RoundLog log, boolean deletes) implements Sink<Repair> {

  @Override
  public SinkWriter<Repair> createWriter(WriterInitContext context) {
    return new Writer(context);
  }

  private final class Writer implements SinkWriter<Repair> {
    private final Endpoints endpoints;
    private final TaskInfo task;
    private final Counter retries;
    private final Counter rowsWritten;
    private final Counter rowsDeleted;

    /** Pages come table by table, so one writer is kept, with the bytes that it was made from. */
    private @Nullable RepairWriter writer;

    private byte[] tables = {};

    /** The attempt in which this table has failed. Its further pages are dropped. */
    private long withdrawnFrom;

    Writer(WriterInitContext context) {
      retries = context.metricGroup().counter("writeRetries");
      // For UniqueValues, whose queries of the source must see one moment.
      String snapshots = "transaction_isolation='REPEATABLE-READ'";
      endpoints =
          new Endpoints(
              Endpoint.of(servers.source().utc().withSession(snapshots), retries),
              Endpoint.of(servers.source().mysql().withSession(snapshots), retries),
              Endpoint.of(RawUpserts.tuned(servers.target().utc()), retries));
      task = context.getTaskInfo();
      rowsWritten = context.metricGroup().counter("rowsWritten");
      rowsDeleted = context.metricGroup().counter("rowsDeleted");
    }

    @Override
    public void write(Repair repair, Context context) throws InterruptedException {
      long attempt = context.timestamp();
      if (writer == null || !Arrays.equals(tables, repair.tables())) {
        tables = repair.tables();
        IOUtils.closeQuietly(writer);
        writer = new RepairWriter(TablePair.fromBytes(tables), MirrorSink.this, endpoints, retries);
        withdrawnFrom = 0;
      }
      if (attempt == withdrawnFrom) {
        return;
      }
      TablePair pair = writer.tables();
      try {
        Writes writes = writer.apply(attempt, repair.step(), Arrays.asList(repair.rows()));
        rowsWritten.inc(writes.written());
        rowsDeleted.inc(writes.deleted());
      } catch (Fatal | RepairWriter.ValueTaken e) {
        log.withdraw(endpoints.target(), attempt, pair, e);
        withdrawnFrom = attempt;
      }
    }

    @Override
    public void writeWatermark(Watermark watermark) {
      int index = task.getIndexOfThisSubtask();
      int count = task.getNumberOfParallelSubtasks();
      endpoints.target().call(c -> log.writerDone(c, watermark.getTimestamp(), index, count));
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {
      IOUtils.closeQuietly(writer);
      endpoints.close();
    }
  }
}
