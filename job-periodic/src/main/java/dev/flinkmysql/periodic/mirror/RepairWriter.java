package dev.flinkmysql.periodic.mirror;

import static java.util.stream.Collectors.joining;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.RawFormat;
import dev.flinkmysql.common.mysql.RowHash;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.ReplaceRow;
import dev.flinkmysql.common.write.Replacement;
import dev.flinkmysql.common.write.ReplacingWriter;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.periodic.rounds.RoundLog.Writes;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.TablePair;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** Applies repairs to one target, each in a transaction that counts only in its own attempt. */
final class RepairWriter implements AutoCloseable {
  /** One try is not enough, because another subtask may move the same unique values meanwhile. */
  private static final int TRIES_WITH_RELATED_ROWS = 3;

  /** A unique key of the target rejects what the source holds. */
  static final class ValueTaken extends RuntimeException {
    private static final long serialVersionUID = 1L;

    ValueTaken(String message) {
      super(message);
    }
  }

  private final TablePair tables;
  private final MirrorSink sink;
  private final Counter retries;
  private final SourceRows source;
  private final TargetRows target;
  private final TableWriter writer;
  private final RawUpserts rawUpserts;

  /** While a table with no key is replaced: its new rows, and the sum of the source's hashes. */
  private @Nullable ReplacingWriter replacement;

  private BigInteger hashOfReplacement = BigInteger.ZERO;

  RepairWriter(TablePair tables, MirrorSink sink, Endpoints endpoints, Counter retries) {
    this.tables = tables;
    this.sink = sink;
    this.retries = retries;
    source = new SourceRows(tables, endpoints);
    target = new TargetRows(tables, endpoints.target());
    rawUpserts = new RawUpserts(target);
    // A plain upsert would overwrite whichever row has the same value in any unique key.
    writer =
        tables.source().key() == null || target.furtherKeys().isEmpty()
            ? TableWriter.upserting(tables.target(), ValueRule.CONVERTED, ReplaceRow.ALWAYS)
            : TableWriter.changing(
                tables.target(), ValueRule.CONVERTED, target.keyNames(), ReplaceRow.ALWAYS);
  }

  TablePair tables() {
    return tables;
  }

  /** Returns what was committed. */
  Writes apply(long attempt, Repair.Step step, List<byte[][]> rows) throws InterruptedException {
    return switch (step) {
      case WRITE -> write(attempt, rows);
      case DELETE -> commit(attempt, List.of(), rows.stream().map(Key::of).toList());
      case BEGIN_REPLACEMENT -> beginReplacement();
      case ADD -> addToReplacement(rows);
      case COMMIT_REPLACEMENT -> {
        try (ReplacingWriter whole = Objects.requireNonNull(replacement)) {
          yield whole.commit((connection, staged) -> replace(connection, attempt, staged));
        }
      }
    };
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(replacement);
  }

  /**
   * The rows are staged without strict mode, which would reject the ENUM number 0. If that changes
   * another value, the hash shows it before the commit.
   */
  private Writes beginReplacement() {
    close();
    // The mode is set after the login, because during the login the driver makes it strict again.
    MySql lax =
        sink.servers()
            .target()
            .utc()
            .checking(c -> Sql.execute(c, "SET sql_mode = " + RawFormat.LAX_MODE));
    replacement =
        new ReplacingWriter(
            lax,
            retries,
            tables.target().name(),
            Column.names(target.written()),
            ValueRule.CONVERTED::convert);
    hashOfReplacement = BigInteger.ZERO;
    return Writes.NONE;
  }

  private Writes addToReplacement(List<byte[][]> rows) throws InterruptedException {
    for (InputRow row : target.batch(rows).rows()) {
      Objects.requireNonNull(replacement).add(row.values());
    }
    for (byte[][] row : rows) {
      hashOfReplacement =
          hashOfReplacement.add(RowHash.summand(Objects.requireNonNull(SourceRows.hashOf(row))));
    }
    return Writes.NONE;
  }

  private Writes replace(Connection connection, long attempt, Replacement staged)
      throws SQLException {
    lockCheckedTarget(connection);
    // The hash does not cover the target's own columns, so the target is written in strict mode.
    Sql.execute(connection, "SET sql_mode = CONCAT('STRICT_ALL_TABLES,', @@sql_mode)");
    Replacement.Counts counts = target.write(connection, List.of(), staged::apply);
    if (!target.hashed().checksum(connection).hash().equals(hashOfReplacement.toString())) {
      throw target.cannotBeMadeEqual("A row of " + tables.source().name());
    }
    Writes writes = new Writes(counts.written(), counts.deleted());
    return sink.log().admit(connection, attempt, tables.target().name(), writes);
  }

  private Writes write(long attempt, List<byte[][]> rows) {
    UniqueValues.RelatedRows related = new UniqueValues.RelatedRows(rows, List.of());
    for (int tries = 0; ; tries++) {
      try {
        return commit(attempt, related.rows(), sink.deletes() ? related.gone() : List.of());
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
              lockCheckedTarget(connection);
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
              return sink.log().admit(connection, attempt, name, new Writes(rows.size(), deleted));
            });
  }

  /** The round has checked one definition, and another table may have taken its name since. */
  private void lockCheckedTarget(Connection connection) throws SQLException {
    Table now = writer.watch().current(connection);
    if (!now.columns().equals(tables.target().columns())
        || !now.uniqueKeys().equals(tables.target().uniqueKeys())) {
      throw Endpoint.stop(now.name() + " was altered while it was written.", "Finish altering it");
    }
  }

  private void store(Connection connection, List<byte[][]> rows) throws SQLException {
    try {
      target.write(
          connection,
          rows,
          () ->
              rawUpserts.fitTheTarget()
                  ? rawUpserts.write(connection, key(), rows)
                  : writer.write(connection, target.batch(rows)).rows());
    } catch (SQLException e) {
      if (e.getErrorCode() == MysqlErrorNumbers.ER_DUP_ENTRY) {
        throw valueTaken(String.valueOf(e.getMessage()));
      }
      throw e;
    }
  }

  private ValueTaken valueTaken(String error) {
    String statements =
        target.furtherKeys().stream()
            .filter(index -> error.endsWith("." + index.name() + "'"))
            .map(
                index ->
                    "\n  ALTER TABLE %s DROP KEY %s;"
                        .formatted(tables.target().name().sql(), Sql.quote(index.name())))
            .collect(joining());
    return new ValueTaken(
        "Its unique key rejects a row of the source: %s. Change one of the two rows, or run:%s"
            .formatted(error, statements));
  }

  /** Stops at a row that the target does not hold exactly, although it was just written. */
  private void check(Connection connection, List<byte[][]> rows) throws SQLException {
    for (byte[][] row : target.lacking(connection, key(), rows)) {
      // MySQL skips an update that only changes JSON 1 into 1.0, so another value is stored first.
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
