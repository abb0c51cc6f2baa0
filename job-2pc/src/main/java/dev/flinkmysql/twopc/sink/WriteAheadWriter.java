package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.rows.Batch;
import dev.flinkmysql.common.rows.BatchInsert;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.jspecify.annotations.Nullable;

/** Stages each batch as it fills. It takes no lock in the target, so it waits for no checkpoint. */
final class WriteAheadWriter<T> extends MySqlWriter<T> {
  private static final int ROWS_PER_BATCH = 10 * BatchInsert.ROWS_PER_STATEMENT;

  private final Staging staging;
  private @Nullable Committable staged;

  WriteAheadWriter(MySqlSink<T> sink, WriterInitContext context, Collection<WriterState> states)
      throws IOException {
    super(sink, context, states, ROWS_PER_BATCH);
    staging = plan.staging();
  }

  @Override
  protected void send(Batch batch) throws SQLException {
    TransactionId id = nextId();
    fenced(
        connection -> {
          staging.put(connection, id, batch);
          return id;
        });
    Committable before =
        staged == null ? new Committable(Protocol.WRITE_AHEAD, id, 0, 0, 0) : staged;
    staged =
        new Committable(
            Protocol.WRITE_AHEAD,
            before.first(),
            before.transactions() + 1,
            before.rows() + batch.rows().size(),
            before.deadLetters() + batch.deadLetters().size());
  }

  @Override
  protected List<Committable> prepare() {
    List<Committable> prepared = staged == null ? List.of() : List.of(staged);
    staged = null;
    return prepared;
  }
}
