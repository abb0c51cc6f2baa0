package dev.flinkmysql.sql.write;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** A writer without dead letters stops at a row that its table cannot hold, and says why. */
final class Rejections {
  private Rejections() {}

  static @Nullable Object[] valuesOrStop(InsertTarget target, RowData row) {
    try {
      @Nullable Object[] values = target.values(row);
      List<Column> columns = target.columns();
      for (int i = 0; i < values.length; i++) {
        values[i] = ValueRule.SQL.convert(columns.get(i), values[i]);
      }
      return values;
    } catch (BadRecord bad) {
      throw new Fatal(
          "A row does not fit %s: %s. Change the query or the column."
              .formatted(target.table().name(), bad.reason()));
    }
  }

  static RuntimeException failure(InsertTarget target, SQLException e) {
    if (!SqlErrors.isFaultOfRow(e)) {
      return SqlErrors.failure(e, target.mysql());
    }
    String advice =
        e.getErrorCode() == MysqlErrorNumbers.ER_DUP_ENTRY && target.hasTextKey()
            ? "If two keys differ only in case or accents, make them equal in the query, or give"
                + " the column the collation utf8mb4_0900_bin."
            : "Change the query or the table.";
    return new Fatal(
        "MySQL rejected a row for %s: %s. %s"
            .formatted(target.table().name(), e.getMessage(), advice));
  }
}
