package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.rows.Batch;
import dev.flinkmysql.common.rows.BatchInsert;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.jspecify.annotations.Nullable;

/**
 * Writes straight into the target, in one XA branch for each checkpoint. A branch that breaks off
 * cannot be resumed: the task fails, and Flink replays its rows from the last checkpoint.
 */
final class XaWriter<T> extends MySqlWriter<T> {
  private record Branch(TransactionId id, Connection connection) {}

  private final Branches branches;
  private final Ledger ledger;
  private @Nullable Branch open;
  private long records;
  private long deadLetters;

  XaWriter(MySqlSink<T> sink, WriterInitContext context, Collection<WriterState> states)
      throws IOException {
    super(sink, context, states, BatchInsert.ROWS_PER_STATEMENT);
    branches = new Branches(plan.sink());
    ledger = new Ledger(plan.sink());
  }

  @Override
  protected void send(Batch batch) throws SQLException {
    if (open == null) {
      open = begin(nextId());
    }
    records += batch.rows().size() + batch.deadLetters().size();
    deadLetters += plan.insert().write(open.connection(), batch).size();
  }

  private Branch begin(TransactionId id) throws SQLException {
    records = 0;
    deadLetters = 0;
    return fenced(
        connection -> {
          branches.start(connection, id);
          ledger.mark(connection, id);
          return new Branch(id, connection);
        });
  }

  @Override
  protected List<Committable> prepare() throws SQLException {
    if (open == null) {
      return List.of();
    }
    TransactionId id = open.id();
    branches.prepare(open.connection(), id);
    open = null;
    return List.of(new Committable(Protocol.XA, id, 1, records - deadLetters, deadLetters));
  }
}
