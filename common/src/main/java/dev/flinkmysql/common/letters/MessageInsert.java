package dev.flinkmysql.common.letters;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TableWatch;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.DeadLetters;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Writes a batch of rows that came from messages. A row that MySQL rejects, or that an altered
 * column would now change, becomes a dead letter. The others are written in their order.
 */
@Internal
public final class MessageInsert implements Serializable {
  private static final long serialVersionUID = 1L;

  private final TableWatch watch;
  private final BatchInsert checked;
  private final DeadLetters deadLetters;

  /** The updates are those of a {@link BatchInsert}. With none, a duplicate is a dead letter. */
  public MessageInsert(
      Table table, List<Column> columns, List<String> updates, DeadLetters deadLetters) {
    watch = new TableWatch(table);
    checked = new BatchInsert(table.name(), columns, updates);
    this.deadLetters = deadLetters;
  }

  public TableName table() {
    return checked.table();
  }

  /** The columns as they were when the job started. */
  public List<Column> columns() {
    return checked.columns();
  }

  public List<String> updates() {
    return checked.updates();
  }

  public DeadLetters deadLetters() {
    return deadLetters;
  }

  /**
   * The columns as they are now, and stay until the caller's transaction ends. A writer that
   * converts its next rows for these lets a widened column take what it could not before.
   */
  public List<Column> currentColumns(Connection connection) throws SQLException {
    Table now = watch.current(connection);
    if (!updates().isEmpty()) {
      watch.requireSameUniqueKeys(now);
    }
    return watch.written(now, Column.names(columns()));
  }

  /** For rows that hold only messages' fields. */
  public List<DeadLetter> write(
      Connection connection, MessageBatch batch, List<Column> convertedFor) throws SQLException {
    return write(connection, batch, convertedFor, column -> true);
  }

  /**
   * Writes in the caller's transaction, and leaves the batch as it is, so that the work can be
   * repeated. An error that is not one row's fault, such as an outage, is thrown.
   *
   * @param convertedFor the definitions of {@link #columns} that the rows' values were checked for
   * @param holdsFields whether the column at a position has values that must not be rounded
   * @return the dead letters written: those of the batch, and those for rejected rows
   */
  public List<DeadLetter> write(
      Connection connection,
      MessageBatch batch,
      List<Column> convertedFor,
      IntPredicate holdsFields)
      throws SQLException {
    List<Column> now = currentColumns(connection);
    List<DeadLetter> letters = new ArrayList<>(batch.deadLetters());
    List<MessageRow> rows =
        now.equals(convertedFor)
            ? batch.rows()
            : convertAgain(batch, convertedFor, now, holdsFields, letters);
    new BatchInsert(table(), now, updates())
        .write(
            connection,
            rows.stream().map(MessageRow::values).toList(),
            (row, reason) ->
                letters.add(
                    rows.get(row).rejected("MySQL rejected the row: " + reason.getMessage())));
    deadLetters.write(connection, letters);
    return letters;
  }

  private List<MessageRow> convertAgain(
      MessageBatch batch,
      List<Column> before,
      List<Column> now,
      IntPredicate holdsFields,
      List<DeadLetter> letters)
      throws SQLException {
    List<MessageRow> rows = new ArrayList<>();
    for (MessageRow row : batch.rows()) {
      @Nullable Object[] values = row.values().clone();
      try {
        for (int i = 0; i < values.length; i++) {
          if (!now.get(i).equals(before.get(i))) {
            requireValue(now.get(i), values[i]);
            values[i] =
                holdsFields.test(i)
                    ? ColumnValues.exact(now.get(i), values[i])
                    : ColumnValues.convert(now.get(i), values[i]);
          }
        }
        rows.add(new MessageRow(values, row.origin()));
      } catch (BadRecord bad) {
        letters.add(row.rejected(bad.reason()));
      }
    }
    return rows;
  }

  /** A message that leaves out a field was healthy until the column lost its default. */
  private void requireValue(Column column, @Nullable Object value) throws SQLException {
    if (column.required() && Literals.DEFAULT.equals(value)) {
      throw watch.changed(
          "has a column %s that now needs a value, which messages lack. Give it a default"
              .formatted(column.name()));
    }
  }
}
