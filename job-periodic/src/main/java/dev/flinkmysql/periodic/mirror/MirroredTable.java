package dev.flinkmysql.periodic.mirror;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.keys.Key;
import dev.flinkmysql.periodic.keys.TableKey;
import dev.flinkmysql.periodic.keys.Wire;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A source table and its target, as they were when the job started, and the queries on both. */
record MirroredTable(Table source, Table target, TableKey key, @Nullable Column cursor)
    implements Serializable {

  /** Keeps a list of keys within the optimizer's memory, past which it scans the whole table. */
  private static final int KEYS_PER_QUERY = 1_000;

  /** The number of rows and one hash over all of them. */
  record Checksum(long rows, String hash) {}

  /** A row is the source's columns in order, then its hash, or NULL if nobody will compare it. */
  String selectRows(String where, boolean hashed) {
    return "SELECT %s, %s FROM %s WHERE %s"
        .formatted(
            source.columns().stream().map(Wire::select).collect(joining(", ")),
            hashed ? RowHash.of(source.columns()) : "NULL",
            source.name().sql(),
            where);
  }

  Key keyOf(byte[][] row) {
    return Key.of(
        key.columns().stream().map(c -> row[source.columns().indexOf(c)]).toArray(byte[][]::new));
  }

  Checksum checksum(Connection connection, TableName side, String where) throws SQLException {
    String sql =
        "SELECT COUNT(*), %s FROM %s WHERE %s"
            .formatted(RowHash.ofAllRows(RowHash.of(source.columns())), side.sql(), where);
    return Sql.query(connection, sql, row -> new Checksum(row.getLong(1), row.getString(2))).get(0);
  }

  Map<Key, String> hashes(Connection connection, TableName side, String where) throws SQLException {
    String sql =
        "SELECT %s, %s FROM %s WHERE %s"
            .formatted(key.select(), RowHash.of(source.columns()), side.sql(), where);
    int hash = key.columns().size() + 1;
    Map<Key, String> hashes = new LinkedHashMap<>();
    Sql.query(connection, sql, row -> Map.entry(key.read(row), String.valueOf(row.getString(hash))))
        .forEach(entry -> hashes.put(entry.getKey(), entry.getValue()));
    return hashes;
  }

  /** Those of the hashed rows that the target does not hold exactly. */
  List<byte[][]> notInTarget(Connection connection, List<byte[][]> rows) throws SQLException {
    List<byte[][]> differing = new ArrayList<>();
    for (List<byte[][]> some : inGroups(rows)) {
      List<Key> keys = some.stream().map(this::keyOf).toList();
      Map<Key, String> held = hashes(connection, target.name(), key.among(keys));
      for (int i = 0; i < keys.size(); i++) {
        byte[][] row = some.get(i);
        if (!new String(row[row.length - 1], US_ASCII).equals(held.get(keys.get(i)))) {
          differing.add(row);
        }
      }
    }
    return differing;
  }

  /**
   * Columns in which MySQL may store something else than it was sent, even in strict mode. It
   * parses JSON anew, computes generated columns, and shows a label's emoji as a question mark.
   */
  List<Column> uncertainColumns() {
    return source.columns().stream()
        .map(column -> target.column(column.name()).orElseThrow())
        .filter(c -> Wire.of(c) == Wire.JSON || c.generated() || c.columnType().contains("?"))
        .toList();
  }

  static long bytesIn(byte[][] row) {
    long bytes = 0;
    for (byte[] value : row) {
      // Counts what each value costs on the heap and in a packet, beyond its content.
      bytes += 16 + (value == null ? 0 : value.length);
    }
    return bytes;
  }

  static <T> List<List<T>> inGroups(List<T> items) {
    List<List<T>> groups = new ArrayList<>();
    for (int i = 0; i < items.size(); i += KEYS_PER_QUERY) {
      groups.add(items.subList(i, Math.min(items.size(), i + KEYS_PER_QUERY)));
    }
    return groups;
  }
}
