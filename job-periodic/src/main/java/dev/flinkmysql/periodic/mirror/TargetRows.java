package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.RawFormat;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.TablePair;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

/** What the mirror asks of a target, and how it sets the session for a write. */
record TargetRows(TablePair tables, Endpoint server) {
  private static final byte[] ZERO = {'0'};

  HashedRows hashed() {
    return new HashedRows(server, tables.target().name().sql(), tables.source().columns());
  }

  /** The target's columns that take the source's values. */
  List<Column> written() {
    return mirrored().filter(column -> !column.generated()).toList();
  }

  /** The names of the columns by which rows are found. Only for a source that has a key. */
  List<String> keyNames() {
    return Objects.requireNonNull(tables.source().key()).index().columns();
  }

  /** The target's unique keys in which two different rows of the source could collide. */
  List<Index> furtherKeys() {
    Table table = tables.target();
    List<String> written = Column.names(written());
    // A target whose key is on a prefix has no further key: the check of the target refuses it.
    return table.keyOn(keyNames()).isEmpty() ? List.of() : table.furtherKeys(keyNames(), written);
  }

  /** Where each of {@link #written} stands in a source row. */
  int[] positions() {
    List<Column> mirrored = mirrored().toList();
    return written().stream().mapToInt(mirrored::indexOf).toArray();
  }

  /** Source rows, as the writers of {@code common} take them. */
  Batch batch(List<byte[][]> rows) {
    List<Column> columns = tables.source().columns();
    int[] positions = positions();
    List<InputRow> converted = new ArrayList<>();
    for (byte[][] row : rows) {
      @Nullable Object[] values = new Object[positions.length];
      for (int i = 0; i < values.length; i++) {
        values[i] = RawFormat.value(columns.get(positions[i]), row[positions[i]]);
      }
      converted.add(new InputRow(false, values, null));
    }
    return new Batch(Column.names(written()), converted);
  }

  /** Those of the hashed rows that the target does not hold exactly. */
  List<byte[][]> lacking(Connection connection, TableKey key, List<byte[][]> rows)
      throws SQLException {
    List<byte[][]> differing = new ArrayList<>();
    for (List<byte[][]> some : TableKey.inGroups(rows)) {
      List<Key> keys = some.stream().map(row -> key.of(tables.source().columns(), row)).toList();
      Map<Key, String> held = hashed().hashes(connection, key, key.among(keys));
      for (int i = 0; i < keys.size(); i++) {
        if (!Objects.equals(SourceRows.hashOf(some.get(i)), held.get(keys.get(i)))) {
          differing.add(some.get(i));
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
    return mirrored()
        .filter(
            c -> RawFormat.of(c) == RawFormat.JSON || c.generated() || c.columnType().contains("?"))
        .toList();
  }

  /** Whether MySQL fills in a column, which it must do by the clock that other clients see. */
  boolean needsServersClock() {
    return written().size() < tables.target().columns().size();
  }

  /**
   * Runs a write of these rows.
   *
   * <p>If MySQL fills in a column, the session gets the server's time zone as a fixed offset, in
   * which no hour repeats. A source in a lax SQL mode stores an unknown ENUM label as the number 0,
   * which only a lax session accepts. If that session changes another value, the next comparison
   * finds it.
   */
  <T> T write(
      Connection connection, List<byte[][]> rows, SupplierWithException<T, SQLException> write)
      throws SQLException {
    List<String> settings = new ArrayList<>();
    if (needsServersClock()) {
      String offset =
          "SELECT TIMESTAMPDIFF(SECOND, NOW(), CONVERT_TZ(NOW(), '+00:00', @@global.time_zone))";
      ZoneOffset zone =
          ZoneOffset.ofTotalSeconds(Sql.query(connection, offset, r -> r.getInt(1)).get(0));
      settings.add("time_zone = '" + zone.getId().replace("Z", "+00:00") + "'");
    }
    if (hasInvalidEnum(rows)) {
      settings.add("sql_mode = " + RawFormat.LAX_MODE);
    }
    if (settings.isEmpty()) {
      return write.get();
    }
    Sql.execute(connection, "SET @mode = @@sql_mode, " + String.join(", ", settings));
    try {
      return write.get();
    } finally {
      if (!connection.isClosed()) {
        Sql.execute(connection, "SET sql_mode = @mode, time_zone = '+00:00'");
      }
    }
  }

  /** The stop for rows that arrive changed. {@code which} begins its sentence. */
  Fatal cannotBeMadeEqual(String which) {
    StringBuilder problem =
        new StringBuilder(
            "%s cannot be made equal: %s stores something else than it is sent."
                .formatted(which, tables.target().name()));
    for (Column column : uncertainColumns()) {
      problem.append(
          RawFormat.of(column) == RawFormat.JSON
              ? "%nIf %s holds a DECIMAL such as 1.50, which would arrive as 1.5, store it as a string."
                  .formatted(column.sql())
              : "%nCompare the definitions of %s.".formatted(column.sql()));
    }
    return Endpoint.stop(problem.toString(), "Correct that, or drop a trigger on the target");
  }

  private boolean hasInvalidEnum(List<byte[][]> rows) {
    List<Column> columns = tables.source().columns();
    return IntStream.range(0, columns.size())
        .filter(i -> columns.get(i).dataType().equals("enum"))
        .anyMatch(i -> rows.stream().anyMatch(row -> Arrays.equals(row[i], ZERO)));
  }

  private Stream<Column> mirrored() {
    return tables.source().columns().stream()
        .map(c -> tables.target().column(c.name()).orElseThrow());
  }
}
