package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import java.sql.Connection;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs INSERT ... ON DUPLICATE KEY UPDATE, so that only a new key uses up an AUTO_INCREMENT id.
 *
 * <p>MySQL draws an id for every row that is sent without one, also if the row then only updates a
 * stored row. So a row whose key is stored is sent with that row's id. At the limit of the id's
 * type, MySQL draws the last id again, and would update the row that has it. That is rejected.
 *
 * @param key null if the unique key is one that no query can search, such as one on an expression
 */
record Upserts(Table table, List<Column> columns, @Nullable RowKey key) {
  /** The error of a {@link #guard}. */
  static final int OUT_OF_RANGE = 1690;

  /** MySQL compares each row that it finds with each key of the query. */
  private static final int KEYS_PER_QUERY = 200;

  /**
   * An assignment that changes nothing, and fails the row if the condition holds. SQL has no way to
   * raise an error, so the expression overflows.
   */
  static String guard(TableName table, Column column, String condition) {
    return "%s.%s = IF(EXP(1000 * (%s)), %1$s.%2$s, %1$s.%2$s)"
        .formatted(table.sql(), column.sql(), condition);
  }

  /** The rows of one key are written in their order. */
  void write(
      Connection connection,
      List<@Nullable Object[]> rows,
      OnDuplicateKey update,
      BatchInsert.Rejections rejections)
      throws SQLException {
    Column id = table.columns().stream().filter(Column::autoIncrement).findFirst().orElse(null);
    List<String> assignments = update.assignments(table.name(), columns);
    int at = id == null || !columns.contains(id) ? columns.size() : columns.indexOf(id);
    if (id == null || rows.stream().allMatch(row -> at < row.length && isGiven(row[at]))) {
      new BatchInsert(table.name(), columns, assignments).write(connection, rows, rejections);
      return;
    }
    List<Column> withId = Stream.concat(columns.stream(), Stream.of(id)).distinct().toList();
    BatchInsert ofStoredKeys = new BatchInsert(table.name(), withId, assignments);
    BatchInsert ofNewKeys = new BatchInsert(table.name(), withId, ofNewKeys(update, id));
    List<@Nullable Object[]> sent =
        rows.stream().<@Nullable Object[]>map(row -> Arrays.copyOf(row, withId.size())).toList();
    List<Object> keys =
        key == null
            ? Stream.generate(Object::new).limit(rows.size()).toList()
            : key.asCollated(connection, rows);
    // A new key is inserted by its first row alone. Its later rows find the id in the next round.
    for (List<Integer> waiting = IntStream.range(0, rows.size()).boxed().toList();
        !waiting.isEmpty(); ) {
      Map<Object, Integer> firstOfKey = new LinkedHashMap<>();
      waiting.stream()
          .filter(i -> !isGiven(sent.get(i)[at]))
          .forEach(i -> firstOfKey.putIfAbsent(keys.get(i), i));
      Map<Object, Object> ids = new HashMap<>();
      findIds(
          connection,
          id,
          rows,
          List.copyOf(firstOfKey.values()),
          (i, found) -> ids.put(keys.get(i), found));
      List<Integer> stored = new ArrayList<>();
      List<Integer> first = new ArrayList<>();
      List<Integer> later = new ArrayList<>();
      for (int i : waiting) {
        sent.get(i)[at] = isGiven(sent.get(i)[at]) ? sent.get(i)[at] : ids.get(keys.get(i));
        boolean isFirst = Objects.equals(firstOfKey.get(keys.get(i)), i);
        (sent.get(i)[at] != null ? stored : isFirst ? first : later).add(i);
      }
      ofStoredKeys.write(
          connection,
          stored.stream().map(sent::get).toList(),
          (position, reason) -> rejections.rejected(stored.get(position), reason));
      ofNewKeys.write(
          connection,
          first.stream().map(sent::get).toList(),
          (position, reason) -> rejections.rejected(first.get(position), explain(reason, id)));
      waiting = later;
    }
  }

  /** Another session may insert the key first. The row then updates that one, and keeps its id. */
  private List<String> ofNewKeys(OnDuplicateKey update, Column id) {
    String drawnAgain = "%s.%s = %s.%2$s".formatted(table.name().sql(), id.sql(), BatchInsert.NEW);
    List<Column> others = columns.stream().filter(column -> !column.equals(id)).toList();
    return Stream.concat(
            Stream.of(guard(table.name(), id, drawnAgain)),
            update.assignments(table.name(), others).stream())
        .toList();
  }

  /** Locks the stored rows that have the keys of the wanted rows, and reports their ids. */
  private void findIds(
      Connection connection,
      Column id,
      List<@Nullable Object[]> rows,
      List<Integer> wanted,
      BiConsumer<Integer, Object> found)
      throws SQLException {
    if (key == null || key.columns().contains(id) || wanted.isEmpty()) {
      return;
    }
    if (wanted.size() <= KEYS_PER_QUERY) {
      List<String> literals = new ArrayList<>();
      StringBuilder which = new StringBuilder("CASE");
      for (int i : wanted) {
        String literal = key.literal(rows.get(i));
        literals.add(literal);
        which.append(" WHEN ").append(key.in(List.of(literal))).append(" THEN ").append(i);
      }
      String select =
          "SELECT %s END, %s FROM %s WHERE %s FOR UPDATE"
              .formatted(which, id.sql(), table.name().sql(), key.in(literals));
      try {
        Sql.query(connection, select, row -> Map.entry(row.getInt(1), row.getBigDecimal(2)))
            .forEach(row -> found.accept(row.getKey(), row.getValue()));
        return;
      } catch (SQLException e) {
        // A key that its column cannot hold fails the query. The INSERT then rejects that row.
        if (SqlErrors.isTransient(e) || Privilege.isDenied(e)) {
          throw e;
        } else if (wanted.size() == 1) {
          return;
        }
      }
    }
    findIds(connection, id, rows, wanted.subList(0, wanted.size() / 2), found);
    findIds(connection, id, rows, wanted.subList(wanted.size() / 2, wanted.size()), found);
  }

  private static SQLException explain(SQLException reason, Column id) {
    return reason.getErrorCode() == OUT_OF_RANGE
            && String.valueOf(reason.getMessage()).contains("exp(")
        ? new SQLDataException(
            "The AUTO_INCREMENT column %s has no id left. Give it a wider type"
                .formatted(id.name()),
            reason.getSQLState(),
            OUT_OF_RANGE)
        : reason;
  }

  private static boolean isGiven(@Nullable Object value) {
    return value != null && !Literals.DEFAULT.equals(value);
  }
}
