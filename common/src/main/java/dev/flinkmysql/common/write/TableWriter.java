package dev.flinkmysql.common.write;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableWatch;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Writes batches to one table, in the caller's transaction. It locks the table's definition,
 * converts the values for that definition, and then appends, upserts or applies changes.
 *
 * <p>No ALTER TABLE can come between the conversion and the commit, so an altered table needs no
 * repair. If the table can no longer take the rows, {@link TableWatch} reports an outage.
 *
 * <p>A row that cannot be stored becomes a dead letter if the writer has a table for those.
 * Otherwise the writer throws an error for which {@link SqlErrors#isFaultOfRow} holds. After any
 * error the caller rolls back. The batches stay as they are, so the work can be repeated.
 *
 * @param onDuplicate null if a row whose key is stored cannot be written
 * @param key the columns that changes go by, or none if the rows are no changelog
 */
@Internal
public record TableWriter(
    TableWatch watch,
    ValueRule rule,
    @Nullable OnDuplicateKey onDuplicate,
    List<String> key,
    @Nullable DeadLetters deadLetters)
    implements Serializable {

  /**
   * The input after which a transaction ends. An update stands in the binary log twice, and Group
   * Replication refuses a transaction of more than 150 MB.
   */
  public static final long TRANSACTION_BYTES = 32 << 20;

  /** Batches that are read one at a time, and can be read again. */
  @FunctionalInterface
  public interface Batches {
    /** The definition holds until the transaction ends. All batches must have the same columns. */
    Batch read(int index, Table definition) throws SQLException;
  }

  /**
   * What a transaction has written.
   *
   * @param batches how many of the batches it took, from the first on
   * @param rows the rows and changes of those batches that did not become dead letters
   */
  public record Written(int batches, long rows, long deadLetters) {}

  public static TableWriter appending(Table checked, ValueRule rule) {
    return new TableWriter(new TableWatch(checked), rule, null, List.of(), null);
  }

  /** The table must have only one unique key in which two rows can collide. */
  public static TableWriter upserting(Table checked, ValueRule rule, OnDuplicateKey onDuplicate) {
    return new TableWriter(new TableWatch(checked), rule, onDuplicate, List.of(), null);
  }

  /**
   * Applies upserts and deletes by a unique key. Under the rule for SQL, ALICE and alice are two
   * keys, as they are two groups. If the table can hold only one of them, the other is rejected.
   */
  public static TableWriter changing(
      Table checked, ValueRule rule, List<String> key, ReplaceRow update) {
    return new TableWriter(new TableWatch(checked), rule, update, key, null);
  }

  /** This is not for changes: to skip one would leave the table wrong. */
  public TableWriter withDeadLetters(DeadLetters letters) {
    return new TableWriter(watch, rule, onDuplicate, key, letters);
  }

  public Written write(Connection connection, Batch batch) throws SQLException {
    return write(connection, 1, (index, definition) -> batch, TRANSACTION_BYTES);
  }

  /**
   * Writes at least the first batch, and holds one batch in memory at a time. The caller commits,
   * and calls again for the batches that are left.
   */
  public Written write(Connection connection, int count, Batches batches, long maxBytes)
      throws SQLException {
    Table now = watch.current(connection);
    if (onDuplicate != null && (key.isEmpty() || !onDuplicate.equals(ReplaceRow.ALWAYS))) {
      watch.requireSameUniqueKeys(now);
    }
    if (!key.isEmpty()) {
      return applyChanges(connection, now, count, batches, maxBytes);
    }
    if (onDuplicate instanceof ReplaceRow update && !now.hasRulesForRows(connection)) {
      Sql.execute(connection, "SAVEPOINT before_merging");
      try {
        return insert(connection, now, count, batches, maxBytes, update);
      } catch (SQLException e) {
        if (!SqlErrors.isFaultOfRow(e)) {
          throw e;
        }
        // A merged row does not show which of its records is the bad one.
        Sql.execute(connection, "ROLLBACK TO before_merging");
      }
    }
    return insert(connection, now, onDuplicate == null ? 1 : count, batches, maxBytes, null);
  }

  /** Throws if a value does not fit the table as it is now. It takes no lock and writes nothing. */
  public void check(Connection connection, Batch batch) throws SQLException {
    convert(watch.peek(connection), batch);
  }

  private Written applyChanges(
      Connection connection, Table now, int count, Batches batches, long maxBytes)
      throws SQLException {
    if (now.keyOn(key).isEmpty()) {
      throw watch.changed("has no unique key on %s. Add it".formatted(key));
    }
    Batch first = batches.read(0, now);
    List<Column> columns = watch.written(now, first.columns());
    KeyedRows table = new KeyedRows(now, columns, RowKey.of(columns, key, rule == ValueRule.SQL));
    long[] sizes = new long[count];
    int applied =
        new PendingChanges(connection, table, (ReplaceRow) Objects.requireNonNull(onDuplicate))
            .apply(
                count,
                index -> {
                  Batch batch = index == 0 ? first : batches.read(index, now);
                  sizes[index] = batch.rows().size();
                  return convert(now, batch).rows();
                },
                maxBytes);
    return new Written(applied, Arrays.stream(sizes).limit(applied).sum(), 0);
  }

  /** With a rule to merge by, each key is written once, and a rejected row is thrown. */
  private Written insert(
      Connection connection,
      Table now,
      int count,
      Batches batches,
      long maxBytes,
      @Nullable ReplaceRow mergeBy)
      throws SQLException {
    Written written = new Written(0, 0, 0);
    MergedUpserts merged = null;
    long bytes = 0;
    for (boolean last = false; !last; ) {
      Batch batch = batches.read(written.batches(), now);
      bytes += batch.rows().stream().mapToLong(InputRow::bytes).sum();
      last = written.batches() + 1 == count || bytes >= maxBytes;
      Converted converted = convert(now, batch);
      Upserts upserts = new Upserts(now, converted.columns(), upsertKey(now, converted.columns()));
      List<@Nullable Object[]> rows = PendingChanges.values(converted.rows());
      BatchInsert.Rejections rejections = BatchInsert.Rejections.THROW;
      if (mergeBy != null && upserts.key() != null) {
        merged =
            merged != null ? merged : new MergedUpserts(upserts.columns(), upserts.key(), mergeBy);
        merged.addAll(upserts.columns(), rows);
        rows = last || merged.isFull() ? merged.drain() : List.of();
      } else if (deadLetters != null) {
        rejections =
            (position, reason) ->
                converted
                    .letters()
                    .add(
                        letter(
                            batch,
                            converted.sources().get(position),
                            "MySQL rejected the row: " + reason.getMessage()));
      }
      if (onDuplicate == null) {
        new BatchInsert(now.name(), converted.columns(), List.of())
            .write(connection, rows, rejections);
      } else {
        upserts.write(connection, rows, leaving(batch.keptColumns(), onDuplicate), rejections);
      }
      if (deadLetters != null) {
        deadLetters.write(connection, converted.letters());
      }
      long letters = converted.letters().size();
      long records = (long) batch.rows().size() + batch.letters().size();
      written =
          new Written(
              written.batches() + 1,
              written.rows() + records - letters,
              written.deadLetters() + letters);
    }
    return written;
  }

  /**
   * A batch after the conversion.
   *
   * @param sources for each converted row, the row that it was made from
   */
  private record Converted(
      List<Column> columns,
      List<InputRow> rows,
      List<InputRow> sources,
      List<DeadLetter> letters) {}

  private Converted convert(Table now, Batch batch) throws SQLException {
    List<Column> columns = watch.written(now, batch.columns());
    RowKey rowKey =
        onDuplicate != null && key.isEmpty()
            ? upsertKey(now, columns)
            : RowKey.of(columns, key, false);
    BitSet keyPositions = new BitSet();
    if (rowKey != null) {
      rowKey.positions().forEach(keyPositions::set);
    }
    Converted converted =
        new Converted(
            columns, new ArrayList<>(), new ArrayList<>(), new ArrayList<>(batch.letters()));
    for (InputRow row : batch.rows()) {
      try {
        @Nullable Object[] values = new Object[columns.size()];
        for (int i = 0; i < values.length; i++) {
          if (keyPositions.get(i)) {
            values[i] = rule.convertKey(columns.get(i), row.values()[i]);
          } else if (!row.delete()) {
            values[i] = rule.convert(columns.get(i), row.values()[i]);
          }
        }
        converted.rows().add(new InputRow(row.delete(), values, null));
        converted.sources().add(row);
      } catch (BadRecord bad) {
        if (deadLetters == null) {
          throw new SQLDataException(bad.reason(), "22000");
        }
        converted.letters().add(letter(batch, row, bad.reason()));
      }
    }
    return converted;
  }

  private DeadLetter letter(Batch batch, InputRow row, String reason) {
    return RowLetters.of(watch.name(), rule, batch.columns(), row, reason);
  }

  private static @Nullable RowKey upsertKey(Table now, List<Column> columns) {
    return now.identifyingKey(Column.names(columns))
        .flatMap(index -> now.keyOn(index.columns()))
        .map(index -> RowKey.of(columns, index.columns(), false))
        .orElse(null);
  }

  private static OnDuplicateKey leaving(Set<String> kept, OnDuplicateKey update) {
    return (table, columns) ->
        update.assignments(table, columns.stream().filter(c -> !kept.contains(c.name())).toList());
  }
}
