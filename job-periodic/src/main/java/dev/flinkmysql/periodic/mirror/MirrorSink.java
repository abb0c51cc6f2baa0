package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.periodic.Failures;
import dev.flinkmysql.periodic.ledger.Ledger;
import dev.flinkmysql.periodic.ledger.Ledger.Writes;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;

/**
 * Commits each page as it comes, so a checkpoint finds nothing to flush. Pages are upserts and
 * deletes by key, which can be repeated, so no two-phase commit is needed.
 */
record MirrorSink(MySql target, Ledger ledger, List<MirroredTable> tables)
    implements Sink<Changes> {

  @Override
  public SinkWriter<Changes> createWriter(WriterInitContext context) {
    return new Writer(context);
  }

  private final class Writer implements SinkWriter<Changes> {
    private final Session session;
    private final List<TableWriter> writers = tables.stream().map(TableWriter::new).toList();
    private final TaskInfo task;
    private final Counter rowsWritten;
    private final Counter rowsDeleted;

    Writer(WriterInitContext context) {
      session =
          new Session(TableWriter.tuned(target), context.metricGroup().counter("writeRetries"));
      task = context.getTaskInfo();
      rowsWritten = context.metricGroup().counter("rowsWritten");
      rowsDeleted = context.metricGroup().counter("rowsDeleted");
    }

    @Override
    public void write(Changes changes, Context context) {
      long attempt = context.timestamp();
      Writes writes = new Writes(changes.rows().length, changes.deletedKeys().length);
      try {
        boolean admitted =
            session.transaction(
                connection -> {
                  writers.get(changes.table()).apply(connection, changes);
                  return ledger.admit(connection, attempt, changes.table(), writes);
                });
        if (admitted) {
          rowsWritten.inc(writes.written());
          rowsDeleted.inc(writes.deleted());
        }
      } catch (SQLException e) {
        throw Failures.of(e, "Writing to " + ledger.targets().get(changes.table()));
      }
    }

    @Override
    public void writeWatermark(Watermark watermark) {
      int index = task.getIndexOfThisSubtask();
      int count = task.getNumberOfParallelSubtasks();
      try {
        session.call(
            connection -> ledger.writerDone(connection, watermark.getTimestamp(), index, count));
      } catch (SQLException e) {
        throw Failures.of(e, "Ending a round");
      }
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {
      session.close();
    }
  }
}
