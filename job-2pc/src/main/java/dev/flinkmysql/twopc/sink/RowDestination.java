package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.letters.DeadLetter;
import dev.flinkmysql.common.letters.MessageInsert;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** Appends or upserts rows. One that MySQL rejects becomes a dead letter. */
@Internal
public record RowDestination(MessageInsert insert, boolean fromSql) implements Destination {

  @Override
  public RowCounts write(Connection connection, int count, Batches batches) throws SQLException {
    RowCounts written = RowCounts.ZERO;
    for (int i = 0; i < count; i++) {
      SinkBatch batch = batches.read(i);
      if (!batch.deletes().isEmpty()) {
        throw new Fatal(
            "Deletes for %s are staged, and the sink now takes none. They stay staged. Resume the job as it was, and stop it with a savepoint before you change it."
                .formatted(insert.table()));
      }
      int letters = write(connection, batch).size();
      written = written.plus(new RowCounts(batch.counts().records() - letters, letters));
    }
    return written;
  }

  private List<DeadLetter> write(Connection connection, SinkBatch batch) throws SQLException {
    if (fromSql) {
      new AlteredColumns(insert.table(), insert.columns(), insert.currentColumns(connection))
          .requireNothingRounded(batch);
    }
    return insert.write(
        connection, batch.records(), batch.columns(), i -> !fromSql && batch.fields().get(i));
  }
}
