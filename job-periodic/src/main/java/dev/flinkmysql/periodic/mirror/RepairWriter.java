package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TableWatch;
import dev.flinkmysql.common.write.Change;
import dev.flinkmysql.common.write.ChangeWriter;
import dev.flinkmysql.periodic.access.Endpoint;
import dev.flinkmysql.periodic.access.Endpoints;
import dev.flinkmysql.periodic.access.Key;
import dev.flinkmysql.periodic.access.RawFormat;
import dev.flinkmysql.periodic.access.TableKey;
import dev.flinkmysql.periodic.bookkeeping.RoundLog;
import dev.flinkmysql.periodic.bookkeeping.RoundLog.Writes;
import dev.flinkmysql.periodic.bookkeeping.RoundReplacement;
import dev.flinkmysql.periodic.schema.TablePair;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/** Applies repairs to one target, each in a transaction that counts only in its own attempt. */
final class RepairWriter {
  private static final int DUPLICATE_KEY = 1062;

  /** Another subtask may move the same unique values meanwhile. */
  private static final int TRIES_WITH_RELATED_ROWS = 3;

  /** A unique key of the target rejects what the source holds. */
  static final class ValueTaken extends RuntimeException {
    private static final long serialVersionUID = 1L;

    ValueTaken(String message) {
      super(message);
    }
  }

  private final TablePair tables;
  private final RoundLog log;
  private final boolean deletes;
  private final SourceRows source;
  private final TargetRows target;
  private final TableWatch watch;
  private final Upserts upserts;
  private @Nullable ChangeWriter changes;
  private @Nullable RoundReplacement replacement;
  private BigInteger hashOfReplacement = BigInteger.ZERO;

  RepairWriter(TablePair tables, Endpoints endpoints, RoundLog log, boolean deletes) {
    this.tables = tables;
    this.log = log;
    this.deletes = deletes;
    source = new SourceRows(tables, endpoints);
    target = new TargetRows(tables, endpoints.target());
    watch = new TableWatch(tables.target());
    upserts = new Upserts(target);
  }

  TablePair tables() {
    return tables;
  }

  /** Returns what was committed. */
  Writes apply(long attempt, Repair.Step step, List<byte[][]> rows) {
    return switch (step) {
      case WRITE -> write(attempt, rows);
      case DELETE -> commit(attempt, List.of(), rows.stream().map(Key::of).toList());
      case BEGIN_REPLACEMENT -> {
        replacement = new RoundReplacement(target.server(), tables.target(), target.written());
        hashOfReplacement = BigInteger.ZERO;
        yield Writes.NONE;
      }
      case ADD -> {
        RoundReplacement open = Objects.requireNonNull(replacement);
        open.add(target.values(rows), (connection, add) -> target.write(connection, rows, add));
        for (byte[][] row : rows) {
          hashOfReplacement =
              hashOfReplacement.add(
                  RowHash.summand(Objects.requireNonNull(SourceRows.hashOf(row))));
        }
        yield Writes.NONE;
      }
      case COMMIT_REPLACEMENT ->
          Objects.requireNonNull(replacement).commit(log, attempt, this::replaceAndCheck);
    };
  }

  private void replaceAndCheck(Connection connection, ThrowingRunnable<SQLException> replace)
      throws SQLException {
    target.write(connection, List.of(), replace);
    if (!target.hashed().checksum(connection).hash().equals(hashOfReplacement.toString())) {
      throw target.cannotBeMadeEqual("A row of " + tables.source().name());
    }
  }

  private Writes write(long attempt, List<byte[][]> rows) {
    UniqueValues.RelatedRows related = new UniqueValues.RelatedRows(rows, List.of());
    for (int tries = 0; ; tries++) {
      try {
        return commit(attempt, related.rows(), deletes ? related.gone() : List.of());
      } catch (ValueTaken e) {
        if (tries == TRIES_WITH_RELATED_ROWS) {
          throw e;
        }
        related =
            new UniqueValues(key(), source, target).around(rows.stream().map(this::keyOf).toList());
      }
    }
  }

  private Writes commit(long attempt, List<byte[][]> rows, List<Key> gone) {
    TableName name = tables.target().name();
    return target
        .server()
        .transaction(
            connection -> {
              Table now = watch.current(connection);
              if (!now.columns().equals(tables.target().columns())
                  || !now.uniqueKeys().equals(tables.target().uniqueKeys())) {
                throw Endpoint.stop(name + " was altered while it was written.", "Let it rest");
              }
              long deleted = 0;
              for (List<Key> some : TableKey.inGroups(gone)) {
                deleted +=
                    Sql.execute(
                        connection, "DELETE FROM " + name.sql() + " WHERE " + key().among(some));
              }
              if (!rows.isEmpty()) {
                store(connection, rows);
                if (SourceRows.hashOf(rows.get(0)) != null) {
                  check(connection, rows);
                }
              }
              return log.admit(connection, attempt, name, new Writes(rows.size(), deleted));
            });
  }

  /** A plain upsert would overwrite whichever row has the same value in any unique key. */
  private void store(Connection connection, List<byte[][]> rows) throws SQLException {
    List<Index> further = UniqueValues.furtherKeys(tables.target());
    if (further.isEmpty()) {
      target.write(connection, rows, () -> upserts.write(connection, key(), rows));
      return;
    }
    if (changes == null) {
      changes =
          new ChangeWriter(
              tables.target(), target.written(), tables.target().uniqueKeys().get(0).columns());
    }
    ChangeWriter writer = changes;
    List<Change> list =
        target.values(rows).stream().map(values -> new Change(false, values)).toList();
    try {
      target.write(connection, rows, () -> writer.apply(connection, list));
    } catch (SQLException e) {
      if (e.getErrorCode() != DUPLICATE_KEY) {
        throw e;
      }
      String message = String.valueOf(e.getMessage());
      throw new ValueTaken(
          further.stream()
              .filter(index -> message.endsWith("." + index.name() + "'"))
              .map(
                  index ->
                      "\n  ALTER TABLE "
                          + tables.target().name().sql()
                          + " DROP KEY "
                          + Sql.quote(index.name())
                          + ";")
              .collect(
                  joining(
                      "",
                      "Its unique key rejects a row of the source: "
                          + message
                          + ". Change one of the two rows, or run:",
                      "")));
    }
  }

  private void check(Connection connection, List<byte[][]> rows) throws SQLException {
    for (byte[][] row : target.lacking(connection, key(), rows)) {
      // MySQL skips an update that only changes JSON 1 into 1.0, so the old value is spoilt first.
      for (Column json :
          target.written().stream().filter(c -> RawFormat.of(c) == RawFormat.JSON).toList()) {
        Sql.execute(
            connection,
            "UPDATE %s SET %s = JSON_ARRAY(%2$s) WHERE %s"
                .formatted(
                    tables.target().name().sql(), json.sql(), key().among(List.of(keyOf(row)))));
      }
      List<byte[][]> again = Collections.singletonList(row);
      store(connection, again);
      if (!target.lacking(connection, key(), again).isEmpty()) {
        throw target.cannotBeMadeEqual("The row with " + key().describe(keyOf(row)));
      }
    }
  }

  private TableKey key() {
    return Objects.requireNonNull(tables.source().key());
  }

  private Key keyOf(byte[][] row) {
    return key().of(tables.source().columns(), row);
  }
}
