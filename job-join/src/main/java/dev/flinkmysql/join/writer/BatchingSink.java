package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.letters.MessageInsert;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.write.DeadLetter;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/**
 * Writes each record at least once, so a write must bear repeating.
 *
 * @param keyOfRow null if the rows are not watched for a MySQL that goes back in time
 */
record BatchingSink<T>(
    MySql mysql,
    MessageInsert insert,
    Weigher<T> weigher,
    BatchStep<T> step,
    @Nullable SerializableFunction<T, LastRow> keyOfRow)
    implements Sink<T>, SupportsWriterState<T, LastRow> {

  @FunctionalInterface
  interface Weigher<T> extends Serializable {
    long bytes(T record);
  }

  @FunctionalInterface
  interface BatchStep<T> extends Serializable {
    /** Writes in the caller's transaction, and returns the records that became dead letters. */
    List<DeadLetter> write(Connection connection, List<T> records) throws SQLException;
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return restoreWriter(context, List.of());
  }

  @Override
  public StatefulSinkWriter<T, LastRow> restoreWriter(
      WriterInitContext context, Collection<LastRow> state) {
    return new BatchingWriter<>(this, context, keyOfRow == null ? List.of() : List.copyOf(state));
  }

  @Override
  public SimpleVersionedSerializer<LastRow> getWriterStateSerializer() {
    return LastRow.FORMAT;
  }
}
