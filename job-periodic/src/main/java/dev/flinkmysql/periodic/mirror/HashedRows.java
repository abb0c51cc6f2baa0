package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.periodic.tables.Endpoint;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One side of a comparison.
 *
 * @param from what follows FROM
 * @param columns as the source defines them, so that both sides hash alike
 */
record HashedRows(Endpoint server, String from, List<Column> columns) {

  /** The number of rows and one hash over all of them. */
  record Checksum(long rows, String hash) {}

  Checksum checksum(TableKey key, KeyRange range) {
    return server.call(c -> checksum(c, RowHash.ofDistinctRows(columns), key.within(range)));
  }

  /** For a table with no key, which cannot be cut into ranges that each take a short time. */
  Checksum checksum(Connection connection) throws SQLException {
    return Sql.overWholeTable(
        connection, c -> checksum(c, RowHash.ofRowsThatMayRepeat(columns), "TRUE"));
  }

  Optional<Key> nth(TableKey key, KeyRange range, long n) {
    return server.call(connection -> key.nth(connection, from, range, n));
  }

  Map<Key, String> hashes(TableKey key, String where) {
    return server.call(connection -> hashes(connection, key, where));
  }

  /** A key that comes twice, in a table that does not enforce it, equals no row. */
  Map<Key, String> hashes(Connection connection, TableKey key, String where) throws SQLException {
    String sql =
        "SELECT %s, %s FROM %s WHERE %s".formatted(key.select(), RowHash.of(columns), from, where);
    int hash = key.columns().size() + 1;
    Map<Key, String> hashes = new LinkedHashMap<>();
    Sql.query(connection, sql, row -> Map.entry(key.read(row), String.valueOf(row.getString(hash))))
        .forEach(entry -> hashes.merge(entry.getKey(), entry.getValue(), (a, b) -> "twice"));
    return hashes;
  }

  private Checksum checksum(Connection connection, String hash, String where) throws SQLException {
    String sql = "SELECT COUNT(*), %s FROM %s WHERE %s".formatted(hash, from, where);
    return Sql.query(connection, sql, row -> new Checksum(row.getLong(1), row.getString(2))).get(0);
  }
}
