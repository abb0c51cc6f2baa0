package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.periodic.Failures;
import dev.flinkmysql.periodic.keys.Key;
import dev.flinkmysql.periodic.keys.Wire;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Applies changes to one target. Rows go as raw bytes into server-prepared statements of many rows,
 * so the client converts and escapes nothing, and the server parses each statement once.
 */
final class TableWriter {
  /** Larger statements were no faster, and the server keeps each in memory. */
  private static final int VALUES_PER_STATEMENT = 4_096;

  private static final byte[] ZERO = {'0'};

  private final MirroredTable table;
  private final List<Column> columns;
  private final int[] positions;
  private final Wire[] wires;
  private final Map<Integer, String> upsertsByRows = new HashMap<>();

  TableWriter(MirroredTable table) {
    this.table = table;
    this.columns =
        table.source().columns().stream()
            .filter(column -> !table.target().column(column.name()).orElseThrow().generated())
            .toList();
    this.positions = columns.stream().mapToInt(table.source().columns()::indexOf).toArray();
    this.wires = columns.stream().map(Wire::of).toArray(Wire[]::new);
  }

  static MySql tuned(MySql target) {
    return target
        .with("useServerPrepStmts", "true")
        .with("cachePrepStmts", "true")
        .with("prepStmtCacheSqlLimit", "1000000");
  }

  void apply(Connection connection, Changes changes) throws SQLException {
    if (changes.deletedKeys().length > 0) {
      List<Key> keys = Arrays.stream(changes.deletedKeys()).map(Key::of).toList();
      String name = table.target().name().sql();
      Sql.execute(connection, "DELETE FROM " + name + " WHERE " + table.key().among(keys));
    }
    List<byte[][]> rows = Arrays.asList(changes.rows());
    if (!rows.isEmpty()) {
      upsert(connection, rows);
      if (rows.get(0)[table.source().columns().size()] != null) {
        verify(connection, rows);
      }
    }
  }

  private void verify(Connection connection, List<byte[][]> rows) throws SQLException {
    for (byte[][] row : table.notInTarget(connection, rows)) {
      // MySQL skips an update that only changes JSON 1 into 1.0, so the old value is spoilt first.
      for (Column json : columns.stream().filter(c -> Wire.of(c) == Wire.JSON).toList()) {
        Sql.execute(
            connection,
            "UPDATE %s SET %s = JSON_ARRAY(%2$s) WHERE %s"
                .formatted(
                    table.target().name().sql(),
                    json.sql(),
                    table.key().among(List.of(table.keyOf(row)))));
      }
      List<byte[][]> again = Collections.singletonList(row);
      upsert(connection, again);
      if (!table.notInTarget(connection, again).isEmpty()) {
        throw cannotBeMadeEqual(row);
      }
    }
  }

  private void upsert(Connection connection, List<byte[][]> rows) throws SQLException {
    long packet = Sql.query(connection, "SELECT @@max_allowed_packet", r -> r.getLong(1)).get(0);
    for (int from = 0; from < rows.size(); ) {
      // Powers of two keep the number of different statements small.
      int count = Integer.highestOneBit(rowsThatFit(rows.subList(from, rows.size()), packet));
      List<byte[][]> some = rows.subList(from, from + count);
      String sql = upsertsByRows.computeIfAbsent(count, this::upsertSql);
      try (PreparedStatement statement =
          connection.prepareStatement(
              hasInvalidEnum(some) ? sql.replaceFirst("INTO", "IGNORE INTO") : sql)) {
        int parameter = 1;
        for (byte[][] row : some) {
          for (int i = 0; i < wires.length; i++) {
            wires[i].bind(statement, parameter++, row[positions[i]]);
          }
        }
        statement.executeUpdate();
      }
      from += count;
    }
  }

  /**
   * A lax source stores an unknown label as number 0, which strict mode refuses. IGNORE can hide
   * nothing else for long: the next reconciliation compares the rows.
   */
  private boolean hasInvalidEnum(List<byte[][]> rows) {
    return IntStream.range(0, positions.length)
        .filter(i -> columns.get(i).dataType().equals("enum"))
        .anyMatch(i -> rows.stream().anyMatch(row -> Arrays.equals(row[positions[i]], ZERO)));
  }

  private int rowsThatFit(List<byte[][]> rows, long packet) {
    int most = Math.min(rows.size(), Math.max(1, VALUES_PER_STATEMENT / wires.length));
    int count = 0;
    long bytes = 0;
    while (count < most && (bytes += MirroredTable.bytesIn(rows.get(count))) < packet) {
      count++;
    }
    if (count == 0) {
      throw Failures.stop(
          "The row of %s with %s has %s bytes, and the target's max_allowed_packet is %s."
              .formatted(table.source().name(), describe(rows.get(0)), bytes, packet),
          "Raise it with SET PERSIST max_allowed_packet");
    }
    return count;
  }

  /**
   * The key is updated too, for a change of letter case. VALUES() is used although MySQL prefers a
   * row alias, which costs the server a seventh more time.
   */
  private String upsertSql(int rows) {
    String row = Arrays.stream(wires).map(Wire::placeholder).collect(joining(",", "(", ")"));
    return "INSERT INTO %s (%s) VALUES %s ON DUPLICATE KEY UPDATE %s"
        .formatted(
            table.target().name().sql(),
            columns.stream().map(Column::sql).collect(joining(",")),
            String.join(",", Collections.nCopies(rows, row)),
            columns.stream().map(c -> c.sql() + "=VALUES(" + c.sql() + ")").collect(joining(",")));
  }

  private Fatal cannotBeMadeEqual(byte[][] row) {
    StringBuilder problem =
        new StringBuilder(
            "The row with %s cannot be made equal: %s stores something else than it is sent."
                .formatted(describe(row), table.target().name()));
    for (Column column : table.uncertainColumns()) {
      if (Wire.of(column) == Wire.JSON) {
        problem.append(
            "%nIf %s holds a DECIMAL such as 1.50, which would arrive as 1.5, store it as a string."
                .formatted(column.sql()));
      } else {
        problem.append("%nCompare the definitions of %s.".formatted(column.sql()));
      }
    }
    return Failures.stop(problem.toString(), "Correct that, or drop a trigger on the target");
  }

  private String describe(byte[][] row) {
    return table.key().describe(table.keyOf(row));
  }
}
