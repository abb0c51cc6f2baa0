package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import com.mysql.cj.jdbc.exceptions.PacketTooBigException;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.Failures;
import dev.flinkmysql.periodic.Streaming;
import dev.flinkmysql.periodic.keys.Key;
import dev.flinkmysql.periodic.keys.KeyRange;
import dev.flinkmysql.periodic.mirror.MirroredTable.Checksum;
import dev.flinkmysql.periodic.rounds.Chunk;
import dev.flinkmysql.periodic.rounds.RoundWork.Reads;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.flink.util.function.ThrowingConsumer;

/** Finds what the target lacks, or has too much, in one chunk. */
record Reconciler(
    Chunk chunk,
    MirroredTable table,
    boolean deletes,
    Session source,
    Session target,
    Consumer<Changes> out) {

  /** The most keys and hashes held from one side. A target may have far more than its source. */
  private static final int ROWS_COMPARED = 20_000;

  Reads run() throws SQLException {
    String inChunk = table.key().within(chunk.range());
    if (chunk.changedSince() != Chunk.EVERY_ROW) {
      return new Reads(copyChanged(inChunk), 0);
    }
    if (!targetHasMoreThan(0)) {
      return new Reads(fetch(inChunk, !table.uncertainColumns().isEmpty(), this::write), 0);
    }
    Checksum wanted = source.call(c -> table.checksum(c, table.source().name(), inChunk));
    // After a purge of the source, a chunk may span more of the target than one query can hash.
    boolean equal =
        !targetHasMoreThan(wanted.rows())
            && wanted.equals(target.call(c -> table.checksum(c, table.target().name(), inChunk)));
    return new Reads(equal ? 0 : repairInParts(), wanted.rows());
  }

  private boolean targetHasMoreThan(long rows) throws SQLException {
    return target
        .call(c -> table.key().nth(c, table.target().name(), chunk.range(), rows + 1))
        .isPresent();
  }

  /** The overlap reads rows again, so the target is asked before any is written. */
  private long copyChanged(String inChunk) throws SQLException {
    Column cursor = Objects.requireNonNull(table.cursor());
    String since = "FROM_UNIXTIME(" + chunk.changedSince() + ")";
    if (cursor.dataType().equals("datetime")) {
      // A DATETIME holds its writer's wall clock, which is most often the server's.
      since = "CONVERT_TZ(" + since + ", '+00:00', @@global.time_zone)";
    }
    return fetch(
        cursor.sql() + " >= " + since + " AND " + inChunk,
        true,
        rows -> write(target.call(connection -> table.notInTarget(connection, rows))));
  }

  private long repairInParts() throws SQLException {
    long read = 0;
    KeyRange rest = chunk.range();
    while (true) {
      KeyRange part =
          limit(target, table.target().name(), limit(source, table.source().name(), rest));
      read += repair(table.key().within(part));
      if (part.equals(rest)) {
        return read;
      }
      rest = new KeyRange(part.upTo(), rest.upTo());
    }
  }

  private KeyRange limit(Session side, TableName name, KeyRange range) throws SQLException {
    Optional<Key> bound = side.call(c -> table.key().nth(c, name, range, ROWS_COMPARED));
    return bound.map(key -> new KeyRange(range.after(), key)).orElse(range);
  }

  /** A key is deleted only when a query of the source ran to its end without it. */
  private long repair(String where) throws SQLException {
    Map<Key, String> held = target.call(c -> table.hashes(c, table.target().name(), where));
    Map<Key, String> wanted = source.call(c -> table.hashes(c, table.source().name(), where));

    // Deletes go first: to the target, a key that changed only in letter case is the same row.
    if (deletes) {
      List<byte[][]> gone =
          held.keySet().stream().filter(key -> !wanted.containsKey(key)).map(Key::bytes).toList();
      MirroredTable.inGroups(gone).forEach(keys -> out.accept(Changes.delete(chunk.table(), keys)));
    }
    wanted.entrySet().removeAll(held.entrySet());
    long read = 0;
    for (List<Key> keys : MirroredTable.inGroups(List.copyOf(wanted.keySet()))) {
      read += fetch(table.key().among(keys), true, this::write);
    }
    return read;
  }

  private void write(List<byte[][]> rows) {
    if (!rows.isEmpty()) {
      out.accept(Changes.write(chunk.table(), rows));
    }
  }

  /** After a lost connection the query runs again: writing a row twice does no harm. */
  private long fetch(
      String where, boolean hashed, ThrowingConsumer<List<byte[][]>, SQLException> to)
      throws SQLException {
    String sql = table.selectRows(where, hashed);
    try {
      return source.call(c -> Streaming.inPages(c, sql, this::values, MirroredTable::bytesIn, to));
    } catch (PacketTooBigException e) {
      throw Failures.stop(
          "The row of %s with %s is larger than the source's max_allowed_packet."
              .formatted(table.source().name(), table.key().describe(largestRow(where))),
          "Raise it with SET PERSIST max_allowed_packet");
    }
  }

  private byte[][] values(ResultSet row) throws SQLException {
    byte[][] values = new byte[table.source().columns().size() + 1][];
    for (int i = 0; i < values.length; i++) {
      values[i] = row.getBytes(i + 1);
    }
    return values;
  }

  private Key largestRow(String where) throws SQLException {
    String size =
        table.source().columns().stream()
            .map(column -> "IFNULL(LENGTH(" + column.sql() + "), 0)")
            .collect(joining(" + "));
    String sql =
        "SELECT %s FROM %s WHERE %s ORDER BY %s DESC LIMIT 1"
            .formatted(table.key().select(), table.source().name().sql(), where, size);
    return source.call(connection -> Sql.query(connection, sql, table.key()::read)).get(0);
  }
}
