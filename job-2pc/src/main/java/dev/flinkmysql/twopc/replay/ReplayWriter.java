package dev.flinkmysql.twopc.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.letters.MessageInsert;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.values.ColumnReader;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.DeadLetters;
import dev.flinkmysql.twopc.replay.StoredLetters.Place;
import dev.flinkmysql.twopc.sink.Target;
import dev.flinkmysql.twopc.sink.Upsert;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes one dead letter's row as the job would, unless that would undo a later message. Rows do
 * not say when they were written, so a stored row counts as the newer one, unless its version is
 * lower or this replay wrote it from an earlier letter.
 */
final class ReplayWriter {
  enum Outcome {
    WRITTEN("Written"),
    OUTDATED("Removed, since the row has the same values or a higher version"),
    SKIPPED("Removed, since the mapping skips them"),
    HELD("Kept, since they would replace a row that may be newer"),
    FAILED("Kept, since they still fail");

    final String heading;

    Outcome(String heading) {
      this.heading = heading;
    }
  }

  record Result(Outcome outcome, String detail) {}

  private static final Result WRITTEN = new Result(Outcome.WRITTEN, "");

  private final Target target;
  private final MessageInsert insert;
  private final boolean overwrite;

  /** The columns that an upsert replaces. Adding to a counter undoes nothing. */
  private final List<Column> replaced = new ArrayList<>();

  private final int version;
  private List<Column> columns;

  /** Hashes of the rows that letters of {@link #partition} have written. */
  private final Set<UUID> ours = new HashSet<>();

  private Place partition = Place.BEFORE_ALL;

  ReplayWriter(Target target, @Nullable Upsert upsert, DeadLetters letters, boolean overwrite) {
    this.target = target;
    this.overwrite = overwrite;
    columns = target.columns();
    List<String> updates =
        upsert == null ? List.of() : upsert.on(target).assignments(target.table().name(), columns);
    insert = new MessageInsert(target.table(), columns, updates, letters);
    if (upsert != null) {
      replaced.addAll(columns);
      upsert.counters().forEach(name -> replaced.remove(target.column(name)));
    }
    String versionColumn = upsert == null ? null : upsert.versionColumn();
    version = versionColumn == null ? -1 : replaced.indexOf(target.column(versionColumn));
  }

  boolean requirePrivileges(Connection connection) throws SQLException {
    Privilege.require(connection, target.table(), Privilege.INSERT);
    if (isUpsert()) {
      Privilege.require(connection, target.table(), Privilege.SELECT, Privilege.UPDATE);
    }
    return true;
  }

  /** Holds the table's definition until the transaction ends. */
  void begin(Connection connection) throws SQLException {
    columns = insert.currentColumns(connection);
  }

  Result write(Connection connection, Place place, @Nullable Object[] values)
      throws SQLException, BadRecord {
    @Nullable Object[] row = new Object[columns.size()];
    for (int i = 0; i < row.length; i++) {
      row[i] = ColumnValues.convert(columns.get(i), values[i]);
    }
    if (!place.isInPartitionOf(partition)) {
      ours.clear();
      partition = place;
    }
    try {
      // Only MySQL knows for certain whether the key is taken.
      try {
        insert(connection, row, List.of());
      } catch (SQLException e) {
        if (isUpsert() && e.getErrorCode() == MysqlErrorNumbers.ER_DUP_ENTRY) {
          return update(connection, row, String.valueOf(e.getMessage()));
        }
        throw e;
      }
    } catch (SQLException e) {
      if (SqlErrors.isFaultOfRow(e)) {
        throw new BadRecord("MySQL rejected the row: " + e.getMessage());
      }
      throw e;
    }
    if (isUpsert()) {
      ours.add(hash(stored(connection, row)));
    }
    return WRITTEN;
  }

  /** Tries the upsert, looks at what it did, and takes it back if that was too much. */
  private Result update(Connection connection, @Nullable Object[] row, String duplicate)
      throws SQLException {
    List<String> before = stored(connection, row);
    Sql.execute(connection, "SAVEPOINT letter");
    insert(connection, row, insert.updates());
    List<String> after = stored(connection, row);
    boolean found = !before.isEmpty() && !after.isEmpty();
    if (found && before.equals(after)) {
      return replaced.size() < columns.size() ? WRITTEN : new Result(Outcome.OUTDATED, "");
    }
    // An upsert changes the version only upwards.
    boolean newer = found && version >= 0 && !before.get(version).equals(after.get(version));
    if (newer || (found && ours.contains(hash(before)))) {
      ours.add(hash(after));
      return WRITTEN;
    }
    String change =
        found
            ? "%.200s (%s)".formatted(condition(row), differences(before, after))
            : duplicate.replaceFirst("^Duplicate entry ", "");
    if (overwrite) {
      return new Result(Outcome.WRITTEN, "replaced the row " + change);
    }
    Sql.execute(connection, "ROLLBACK TO SAVEPOINT letter");
    return new Result(Outcome.HELD, "would replace a row that may be newer: " + change);
  }

  private void insert(Connection connection, @Nullable Object[] row, List<String> updates)
      throws SQLException {
    new BatchInsert(insert.table(), columns, updates)
        .write(connection, Collections.singletonList(row));
  }

  /** The replaced columns of the row with this key. Empty if the message does not spell the key. */
  private List<String> stored(Connection connection, @Nullable Object[] row) throws SQLException {
    String condition = condition(row);
    if (condition.isEmpty()) {
      return List.of();
    }
    List<ColumnReader> readers =
        replaced.stream().map(column -> ColumnReader.of(target.table(), column.name())).toList();
    String select = readers.stream().map(reader -> reader.select("t")).collect(joining(", "));
    List<List<String>> rows =
        Sql.query(
            connection,
            "SELECT %s FROM %s t WHERE %s FOR UPDATE"
                .formatted(select, insert.table().sql(), condition),
            result -> {
              List<String> texts = new ArrayList<>();
              for (ColumnReader reader : readers) {
                Object value = reader.read(result, texts.size() + 1);
                texts.add(Literals.append(new StringBuilder(), value).toString());
              }
              return texts;
            });
    return rows.size() == 1 ? rows.get(0) : List.of();
  }

  private String condition(@Nullable Object[] row) {
    List<String> names = columns.stream().map(Column::name).toList();
    for (Index key : target.table().uniqueKeys()) {
      List<Integer> positions = key.columns().stream().map(names::indexOf).toList();
      if (!positions.isEmpty()
          && positions.stream()
              .allMatch(i -> i >= 0 && row[i] != null && !Literals.DEFAULT.equals(row[i]))) {
        return positions.stream()
            .map(i -> Literals.equality(columns.get(i).sql(), columns.get(i), row[i]))
            .collect(joining(" AND "));
      }
    }
    return "";
  }

  private String differences(List<String> before, List<String> after) {
    return IntStream.range(0, before.size())
        .filter(i -> !before.get(i).equals(after.get(i)))
        .mapToObj(
            i -> "%s %.40s -> %.40s".formatted(replaced.get(i).name(), before.get(i), after.get(i)))
        .collect(joining(", "));
  }

  private boolean isUpsert() {
    return !insert.updates().isEmpty();
  }

  private static UUID hash(List<String> row) {
    return UUID.nameUUIDFromBytes(row.toString().getBytes(UTF_8));
  }
}
