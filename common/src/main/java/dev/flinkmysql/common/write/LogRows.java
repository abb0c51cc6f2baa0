package dev.flinkmysql.common.write;

import static dev.flinkmysql.common.write.Replacement.SERIAL;
import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.RawFormat;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/** The steps that a {@link Replacement} needs for a log, whose rows have no key and may repeat. */
record LogRows(
    Connection connection,
    Table target,
    List<Column> columns,
    TableName stage,
    BiConsumer<InputRow, String> rejections) {
  /** A rejected row undoes its whole statement, so a statement stays small. */
  private static final long ROWS_PER_STATEMENT = 10_000;

  /** Inserts the staged rows that meet a condition, and returns their number. */
  interface Insert extends FunctionWithException<String, Long, SQLException> {}

  /**
   * Pairs the n-th of some equal old rows with the n-th new one. Returns a temporary table that has
   * each pair's id and serial number.
   */
  String pair(Index id) throws SQLException {
    String old = target.name().sql();
    String pairs = stage.sibling("(pairs)").sql();
    String ids = Sql.quote(id.columns());
    String numbered =
        "(SELECT %1$s, `(hash)`, ROW_NUMBER() OVER (PARTITION BY `(hash)` ORDER BY %1$s) AS `(n)`"
            + " FROM (SELECT %1$s, UNHEX(%2$s) AS `(hash)` FROM %3$s) hashed)";
    Sql.execute(
        connection,
        "CREATE TEMPORARY TABLE %s (%s BIGINT PRIMARY KEY, UNIQUE %s) ENGINE = InnoDB SELECT 0 AS %2$s, %s FROM %s LIMIT 0"
            .formatted(pairs, SERIAL, id.partsSql(), ids, old));
    Sql.execute(
        connection,
        "INSERT /*+ SET_VAR(time_zone = '+00:00') */ INTO %s (%s, %s) SELECT %2$s, %3$s FROM %s o JOIN %s n USING (`(hash)`, `(n)`)"
            .formatted(
                pairs,
                SERIAL,
                ids,
                numbered.formatted(ids, RowHash.of(columns), old),
                numbered.formatted(SERIAL, RowHash.of(columns), stage.sql())));
    return pairs;
  }

  /**
   * Leaves out the rows that a constraint or a trigger rejects, as the temporary table has none.
   */
  long insert(Insert rows) throws SQLException {
    String query = "SELECT MAX(%s) FROM %s".formatted(SERIAL, stage.sql());
    long last = Sql.query(connection, query, row -> row.getLong(1)).get(0);
    long inserted = 0;
    for (long first = 1; first <= last; first += ROWS_PER_STATEMENT) {
      inserted += insertOrHalve(rows, first, Math.min(last, first + ROWS_PER_STATEMENT - 1));
    }
    return inserted;
  }

  private long insertOrHalve(Insert rows, long first, long last) throws SQLException {
    try {
      return rows.apply("%s BETWEEN %s AND %s".formatted(SERIAL, first, last));
    } catch (SQLException e) {
      if (!SqlErrors.isFaultOfRow(e)) {
        throw e;
      }
      if (first == last) {
        rejections.accept(staged(first), "MySQL rejected the row: " + e.getMessage());
        return 0;
      }
      long middle = (first + last) / 2;
      return insertOrHalve(rows, first, middle) + insertOrHalve(rows, middle + 1, last);
    }
  }

  private InputRow staged(long serial) throws SQLException {
    String values =
        columns.stream().map(c -> isText(c) ? c.sql() : RawFormat.select(c)).collect(joining(", "));
    String query = "SELECT %s FROM %s WHERE %s = ?".formatted(values, stage.sql(), SERIAL);
    return Sql.query(connection, query, this::read, serial).get(0);
  }

  private InputRow read(ResultSet row) throws SQLException {
    @Nullable Object[] values = new Object[columns.size()];
    for (int i = 0; i < values.length; i++) {
      Column column = columns.get(i);
      values[i] =
          isText(column) ? row.getString(i + 1) : RawFormat.value(column, row.getBytes(i + 1));
    }
    return new InputRow(false, values, null);
  }

  /** A dead letter holds the label of an ENUM, and a TIMESTAMP in the session's zone. */
  private static boolean isText(Column column) {
    return column.collation() != null || column.dataType().equals("timestamp");
  }
}
