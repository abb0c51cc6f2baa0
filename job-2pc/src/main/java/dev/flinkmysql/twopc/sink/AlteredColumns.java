package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.letters.MessageRow;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.ColumnValues;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** SQL fits values to the columns that its statement was planned for, and to no narrower ones. */
record AlteredColumns(TableName table, List<Column> planned, List<Column> now) {

  void requireNothingRounded(SinkBatch batch) {
    for (int i = 0; i < now.size(); i++) {
      if (!planned.get(i).columnType().equals(now.get(i).columnType())) {
        for (MessageRow row : batch.records().rows()) {
          requireExact(now.get(i), row.values()[i]);
        }
      }
    }
  }

  private void requireExact(Column column, @Nullable Object value) {
    try {
      if (value != null) {
        ColumnValues.exact(column, value);
      }
    } catch (BadRecord bad) {
      throw new Fatal(
          "%s was altered while the job ran. %s.%nNo row is lost. Change the column back, or leave it as it is now, and start the job again."
              .formatted(table, bad.reason()));
    }
  }
}
