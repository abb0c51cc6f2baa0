package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.BufferedSinkWriter;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.TableWriter.Written;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;

/** The writer of a {@link WideSink}. Its records are {@link WideRow}s or {@link DeadLetter}s. */
final class WideWriter<T> extends BufferedSinkWriter<T> implements StatefulSinkWriter<T, LastRow> {
  private static final int MAX_ROWS = 5_000;

  private final WideTable table;
  private final boolean checksLastRow;
  private final Counter rowsWritten;
  private final Counter deadLetters;

  /** This is one row, except after a restore at a lower parallelism. */
  private List<LastRow> lastRows;

  WideWriter(WideSink<T> sink, WriterInitContext context, List<LastRow> restored) {
    super(
        sink.table().mysql(),
        sink.table().written(),
        List.of(),
        1,
        MAX_ROWS,
        context.metricGroup());
    table = sink.table();
    checksLastRow = sink.checksLastRow();
    lastRows = restored;
    rowsWritten = context.metricGroup().counter("rowsWritten");
    deadLetters = context.metricGroup().counter("deadLetters");
    if (!restored.isEmpty()) {
      // A job that gets no new message must notice a restored backup too.
      start(session -> session.call(this::requireLastRows));
    }
  }

  @Override
  public void write(T record, Context context) {
    if (record instanceof WideRow row) {
      add(new InputRow(false, row.values(), row.origin()), 0);
    } else {
      add((DeadLetter) record);
    }
  }

  @Override
  protected int store(Session session, List<Batch> batches) throws SQLException {
    Batch batch = batches.get(0);
    Written written =
        session.transaction(
            connection -> {
              requireLastRows(connection);
              return table.write(connection, batch);
            });
    rowsWritten.inc(written.rows());
    deadLetters.inc(written.deadLetters());
    // MySQL may have rejected the batch's last rows, and those would count as lost.
    for (int i = batch.rows().size() - 1; checksLastRow && written.rows() > 0 && i >= 0; i--) {
      LastRow row = LastRow.of(Objects.requireNonNull(batch.rows().get(i).origin()));
      if (written.deadLetters() == 0 || session.call(c -> row.isIn(c, table.name()))) {
        lastRows = List.of(row);
        break;
      }
    }
    return 1;
  }

  /** Flink calls {@link #flush} first, so the connection's thread is idle. */
  @Override
  public List<LastRow> snapshotState(long checkpoint) {
    return lastRows;
  }

  private List<LastRow> requireLastRows(Connection connection) throws SQLException {
    for (LastRow row : lastRows) {
      row.requireIn(connection, table.name());
    }
    return lastRows;
  }
}
