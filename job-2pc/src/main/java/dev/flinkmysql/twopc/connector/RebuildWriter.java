package dev.flinkmysql.twopc.connector;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.DeadLetters;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.common.write.ReplacingWriter;
import dev.flinkmysql.common.write.RowBuffer;
import dev.flinkmysql.common.write.RowLetters;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.twopc.bookkeeping.Markers;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.RowData;

/**
 * Makes a sink's target equal to the result of a stream so far, in one transaction. That also
 * replaces the sink's dead letters, and writes the marker on which its later commits build.
 *
 * <p>The writer's one connection holds a lock from the first row to the commit. A later attempt of
 * the same job ends that connection, and another rebuild cannot begin while it lives. So an old
 * writer never commits its rows over newer ones.
 */
@Internal
public final class RebuildWriter implements Serializable, AutoCloseable {
  private static final long serialVersionUID = 1L;
  private static final long MAX_LETTER_BYTES = 16 << 20;

  private final InsertTarget target;
  private final SinkId sink;
  private final TransactionId begun;
  private transient ReplacingWriter writer;
  private transient RowBuffer buffer;
  private transient List<DeadLetter> letters;
  private transient long letterBytes;

  @SuppressWarnings("NullAway.Init") // The caller calls open first.
  RebuildWriter(InsertTarget target, SinkId sink, TransactionId begun) {
    this.target = target;
    this.sink = sink;
    this.begun = begun;
  }

  public TableName table() {
    return target.table().name();
  }

  public void open(Counter retries) {
    List<String> names = Column.names(target.columns());
    letters = new ArrayList<>();
    buffer =
        new RowBuffer(
            names, target.keyNames(), 10 * BatchInsert.ROWS_PER_STATEMENT, RowBuffer.BATCH_BYTES);
    writer = new ReplacingWriter(target.mysql(), retries, table(), names, ValueRule.SQL::convert);
    writer.prepare(
        connection -> {
          // The first check spares the connection of a newer rebuild.
          requireCurrent(connection);
          sink.rebuildingLock().seize(connection);
          requireCurrent(connection);
        });
  }

  private void requireCurrent(Connection connection) throws SQLException {
    if (!new Markers(sink).list(connection).contains(begun)) {
      throw new Fatal(
          "Another run has taken over sink '%s', or MySQL has gone back in time, so this rebuild stops. %s is unchanged. If no other run writes it, run the same command again."
              .formatted(sink.name(), table()));
    }
  }

  public void add(RowData change) {
    try {
      InputRow row = new InputRow(InsertTarget.isDelete(change), target.values(change), null);
      if (!buffer.hasRoomFor(row.bytes())) {
        flush();
      }
      buffer.add(row);
    } catch (BadRecord bad) {
      if (!target.key().isEmpty()) {
        throw writer.rejected(bad.reason());
      }
      String text = new ExactlyOnceProvider.Mapping(target).describe(change);
      keep(RowLetters.of(table(), ValueRule.SQL, null, text, bad.reason()));
    }
  }

  private void flush() {
    buffer.drain().forEach(batch -> writer.add(batch, target.keyNames(), this::reject));
  }

  private void reject(InputRow row, String reason) {
    keep(RowLetters.of(table(), ValueRule.SQL, Column.names(target.columns()), row, reason));
  }

  private synchronized void keep(DeadLetter letter) {
    letterBytes += letter.bytes();
    if (letterBytes > MAX_LETTER_BYTES) {
      throw writer.rejected(
          "%s rows were rejected, which is too many for a rebuild. The last: %s"
              .formatted(letters.size(), letter.reason()));
    }
    letters.add(letter);
  }

  public Replacement.Counts commit(long checkpoint) {
    flush();
    return writer.commit(
        (connection, staged) -> {
          Replacement.Counts counts =
              target.key().isEmpty() ? replaceLog(connection, staged) : staged.apply();
          new Markers(sink).markRebuilt(connection, begun.epoch(), checkpoint);
          return counts;
        });
  }

  private Replacement.Counts replaceLog(Connection connection, Replacement staged)
      throws SQLException {
    Replacement.Counts counts = staged.applyAsLog(this::reject);
    DeadLetters table = new DeadLetters(sink.deadLetters(), sink.name());
    table.clear(connection);
    table.write(connection, letters);
    return counts;
  }

  /** Never throws. */
  @Override
  public void close() {
    if (writer != null) {
      writer.close();
    }
  }
}
