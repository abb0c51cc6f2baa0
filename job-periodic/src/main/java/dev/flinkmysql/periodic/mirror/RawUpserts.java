package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.RawFormat;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.SourceTable;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes rows by the only unique key of their target. They go as raw bytes into server-prepared
 * statements of many rows, so the client converts and escapes nothing, and the server parses each
 * statement once.
 *
 * <p>A first copy of 300,000 rows of six columns took 5.2 CPU seconds in the JVM and MySQL
 * together. Through the common {@link dev.flinkmysql.common.write.TableWriter}, it took 6.1.
 */
final class RawUpserts {
  /** Larger statements were no faster, and the server keeps each in memory. */
  private static final int VALUES_PER_STATEMENT = 4_096;

  private final SourceTable source;
  private final TableName target;
  private final List<Column> columns;
  private final int[] positions;
  private final RawFormat[] formats;
  private final boolean withOffsets;
  private final boolean fitTheTarget;
  private final Map<Integer, String> sqlByRows = new HashMap<>();

  RawUpserts(TargetRows rows) {
    source = rows.tables().source();
    target = rows.tables().target().name();
    columns = rows.written();
    positions = rows.positions();
    formats = columns.stream().map(RawFormat::of).toArray(RawFormat[]::new);
    withOffsets = rows.needsServersClock();
    Table table = rows.tables().target();
    fitTheTarget =
        table.uniqueKeys().size() == 1
            && table.columns().stream().filter(Column::autoIncrement).allMatch(columns::contains);
  }

  /**
   * An upsert overwrites the row that collides in any unique key. It also uses up an id for every
   * row, if the target has an AUTO_INCREMENT column of its own. The common writer prevents both.
   */
  boolean fitTheTarget() {
    return fitTheTarget;
  }

  static MySql tuned(MySql target) {
    return target
        .with("useServerPrepStmts", "true")
        .with("cachePrepStmts", "true")
        .with("prepStmtCacheSqlLimit", "1000000");
  }

  /** Returns the number of rows. */
  long write(Connection connection, TableKey key, List<byte[][]> rows) throws SQLException {
    long packet = Sql.largestPacket(connection);
    for (int from = 0; from < rows.size(); ) {
      // Powers of two keep the number of different statements small.
      int count = Integer.highestOneBit(rowsThatFit(key, rows.subList(from, rows.size()), packet));
      try (PreparedStatement statement =
          connection.prepareStatement(sqlByRows.computeIfAbsent(count, this::sql))) {
        int parameter = 1;
        for (byte[][] row : rows.subList(from, from + count)) {
          for (int i = 0; i < formats.length; i++) {
            byte[] value = row[positions[i]];
            formats[i].bind(
                statement,
                parameter++,
                withOffsets ? RawFormat.withOffset(columns.get(i), value) : value);
          }
        }
        statement.executeUpdate();
      }
      from += count;
    }
    return rows.size();
  }

  private int rowsThatFit(TableKey key, List<byte[][]> rows, long packet) {
    int most = Math.min(rows.size(), Math.max(1, VALUES_PER_STATEMENT / formats.length));
    int count = 0;
    long bytes = 0;
    while (count < most && (bytes += SourceRows.bytesIn(rows.get(count))) < packet) {
      count++;
    }
    if (count == 0) {
      throw Endpoint.stop(
          "The row of %s with %s has %s bytes, and the target's max_allowed_packet is %s."
              .formatted(
                  source.name(),
                  key.describe(key.of(source.columns(), rows.get(0))),
                  bytes,
                  packet),
          "Raise it with SET PERSIST max_allowed_packet");
    }
    return count;
  }

  /**
   * The key is updated too, for a change of letter case. VALUES() is used although MySQL prefers a
   * row alias, which costs the server a seventh more time.
   */
  private String sql(int rows) {
    String row = Arrays.stream(formats).map(RawFormat::placeholder).collect(joining(",", "(", ")"));
    return "INSERT INTO %s (%s) VALUES %s ON DUPLICATE KEY UPDATE %s"
        .formatted(
            target.sql(),
            columns.stream().map(Column::sql).collect(joining(",")),
            String.join(",", Collections.nCopies(rows, row)),
            columns.stream().map(c -> c.sql() + "=VALUES(" + c.sql() + ")").collect(joining(",")));
  }
}
