package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import com.mysql.cj.jdbc.exceptions.PacketTooBigException;
import dev.flinkmysql.common.mysql.RawFormat;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.StreamingQuery;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.Layout;
import dev.flinkmysql.periodic.tables.SourceTable;
import dev.flinkmysql.periodic.tables.TablePair;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/** Fetches a source's rows: its mirrored columns in order, then the row's hash or NULL. */
record SourceRows(SourceTable table, List<Layout> assumed, Endpoint server) {

  SourceRows(TablePair tables, Endpoints endpoints) {
    this(tables.source(), tables.assumed(), tables.source().endpoint(endpoints));
  }

  /** After a lost connection the query runs again, from {@code onStart} on. Returns the rows. */
  long fetch(String where, boolean hashed, Runnable onStart, Consumer<List<byte[][]>> pages) {
    FunctionWithException<Connection, Long, SQLException> work =
        connection -> {
          onStart.run();
          return table.key() == null
              ? Sql.overWholeTable(connection, c -> fetch(c, where, hashed, pages))
              : fetch(connection, where, hashed, pages);
        };
    return assumed.isEmpty() ? server.call(work) : server.transaction(work);
  }

  /**
   * Values leave the source only here. Until its transaction ends, the first query keeps every
   * ALTER and RENAME off the table, so the layouts that are checked are those that are read.
   */
  long fetch(Connection connection, String where, boolean hashed, Consumer<List<byte[][]>> pages)
      throws SQLException {
    if (!assumed.isEmpty()) {
      Sql.execute(connection, "SELECT 1 FROM " + table.name().sql() + " LIMIT 0");
    }
    for (Layout layout : assumed) {
      layout.requireUnchanged(connection);
    }
    String sql =
        "SELECT %s, %s FROM %s WHERE %s"
            .formatted(
                table.columns().stream().map(RawFormat::select).collect(joining(", ")),
                hashed ? RowHash.of(table.columns()) : "NULL",
                table.from(),
                where);
    try {
      return new StreamingQuery(connection, sql).readAll(this::values, pages);
    } catch (PacketTooBigException e) {
      throw Endpoint.stop(
          "The row of %s with %s is larger than the source's max_allowed_packet."
              .formatted(table.name(), largestRow(where)),
          "Raise it with SET PERSIST max_allowed_packet");
    }
  }

  static @Nullable String hashOf(byte[][] row) {
    byte[] hash = row[row.length - 1];
    return hash == null ? null : new String(hash, StandardCharsets.US_ASCII);
  }

  static long bytesIn(byte[][] row) {
    long bytes = 0;
    for (byte[] value : row) {
      // Counts what each value costs on the heap and in a packet, beyond its content.
      bytes += 16 + (value == null ? 0 : value.length);
    }
    return bytes;
  }

  private byte[][] values(ResultSet row) throws SQLException {
    byte[][] values = new byte[table.columns().size() + 1][];
    for (int i = 0; i < values.length; i++) {
      values[i] = row.getBytes(i + 1);
    }
    return values;
  }

  private String largestRow(String where) {
    TableKey key = table.key();
    if (key == null) {
      return "the longest values";
    }
    String size =
        table.columns().stream()
            .map(column -> "IFNULL(LENGTH(" + column.sql() + "), 0)")
            .collect(joining(" + "));
    String sql =
        "SELECT %s FROM %s WHERE %s ORDER BY %s DESC LIMIT 1"
            .formatted(key.select(), table.from(), where, size);
    return key.describe(server.call(connection -> Sql.query(connection, sql, key::read)).get(0));
  }
}
