package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.letters.MessageRow;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.write.Change;
import dev.flinkmysql.common.write.ChangeWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;

/**
 * Applies upserts and deletes by key. One that is rejected stops the job, since skipping it would
 * leave the table wrong.
 */
@Internal
public record ChangeDestination(
    TableName table, List<Column> columns, boolean fromSql, ChangeWriter writer)
    implements Destination {

  @Override
  public RowCounts write(Connection connection, int count, Batches batches) throws SQLException {
    List<Column> now = writer.currentColumns(connection);
    long[] sizes = new long[count];
    try {
      writer.apply(
          connection,
          count,
          index -> {
            List<Change> changes = changes(batches.read(index), now);
            sizes[index] = changes.size();
            return changes;
          });
    } catch (SQLException e) {
      if (SqlErrors.isFaultOfRow(e)) {
        throw rejected(table, "MySQL rejected it: " + e.getMessage());
      }
      throw e;
    }
    return new RowCounts(LongStream.of(sizes).sum(), 0);
  }

  public static Fatal rejected(TableName table, String reason) {
    return new Fatal(
        """
        A change cannot be applied to %s. %s
        Skipping it would leave the table wrong, so the job stops. No change is lost. Alter the
        table or the row that is in its way, then resume from the newest checkpoint."""
            .formatted(table, reason));
  }

  private List<Change> changes(SinkBatch batch, List<Column> now) {
    if (!batch.records().deadLetters().isEmpty()) {
      throw new Fatal(
          "Dead letters for %s are staged, and the sink now takes changes. They stay staged. Resume the job as it was, and stop it with a savepoint before you change it."
              .formatted(table));
    }
    if (fromSql) {
      new AlteredColumns(table, columns, now).requireNothingRounded(batch);
    }
    List<Change> changes = new ArrayList<>();
    for (MessageRow row : batch.records().rows()) {
      changes.add(new Change(batch.deletes().get(changes.size()), row.values()));
    }
    for (int i = 0; i < now.size(); i++) {
      if (!now.get(i).equals(batch.columns().get(i))) {
        convertAgain(changes, i, now.get(i), !fromSql && batch.fields().get(i));
      }
    }
    return changes;
  }

  /** A NULL is left to MySQL, because a delete has nothing else outside its key. */
  private void convertAgain(
      List<Change> changes, int position, Column altered, boolean holdsFields) {
    try {
      for (Change change : changes) {
        Object value = change.values()[position];
        if (value != null) {
          change.values()[position] =
              holdsFields
                  ? ColumnValues.exact(altered, value)
                  : ColumnValues.convert(altered, value);
        }
      }
    } catch (BadRecord bad) {
      throw rejected(table, bad.reason());
    }
  }
}
