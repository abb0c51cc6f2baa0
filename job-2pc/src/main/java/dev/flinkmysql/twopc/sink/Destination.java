package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.TableWriter;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes a sink's batches to its target, in the caller's transaction.
 *
 * @param alwaysRequired the columns that have had no default since the sink's first run. A record
 *     that lacks a value for one of them becomes a dead letter. If any other column needs a value,
 *     the table was altered, and the sink waits until the column has a default.
 * @param wayToRequireMore what the user must do so that such a column counts as always required
 */
record Destination(
    TableWriter writer,
    @Nullable MessageMapping messages,
    List<String> alwaysRequired,
    String wayToRequireMore)
    implements Serializable {

  boolean takesChanges() {
    return !writer.key().isEmpty();
  }

  /** Creates the tables that the rows need besides the target, if they are missing. */
  void createTables(Connection connection) throws SQLException {
    if (writer.deadLetters() != null) {
      writer.deadLetters().create(connection);
    }
    if (messages != null) {
      messages.createTables(connection);
    }
  }

  /** Writes the first batch, and as many more as belong in its transaction. */
  TableWriter.Written write(
      Connection connection, int count, TableWriter.Batches batches, long maxBytes)
      throws SQLException {
    try {
      return writer.write(
          connection,
          count,
          (index, now) -> rowsOf(connection, now, batches.read(index, now)),
          maxBytes);
    } catch (SQLException e) {
      throw stopAtBadChange(e);
    }
  }

  /**
   * Stops at a change that does not fit, while a corrected program can still get past it. Once the
   * change is staged and in a checkpoint, only a corrected table can.
   */
  void checkChanges(Connection connection, Batch changes) throws SQLException {
    try {
      writer.check(connection, changes);
    } catch (SQLException e) {
      throw stopAtBadChange(e);
    }
  }

  Fatal rejected(String reason) {
    return new Fatal(
        """
        A change cannot be applied to %s. %s
        Skipping it would leave the table wrong, so the job stops. No change is lost.
        Alter the table or the row that is in its way, then resume from the newest checkpoint."""
            .formatted(writer.watch().name(), reason));
  }

  private SQLException stopAtBadChange(SQLException e) {
    if (takesChanges() && SqlErrors.isFaultOfRow(e)) {
      throw rejected((e.getErrorCode() == 0 ? "" : "MySQL rejected it: ") + e.getMessage());
    }
    return e;
  }

  private Batch rowsOf(Connection connection, Table now, Batch staged) throws SQLException {
    boolean hasDeletes = staged.rows().stream().anyMatch(InputRow::delete);
    if ((takesChanges() ? !staged.letters().isEmpty() : hasDeletes)
        || (staged.columns().isEmpty() && messages == null)) {
      throw new Fatal(
          "Records for %s are staged that the sink, as it is now set up, cannot write. They stay staged. Resume the job as it was, and stop it with a savepoint before you change it."
              .formatted(now.name()));
    }
    Batch batch = staged;
    if (staged.columns().isEmpty() && messages != null) {
      List<Message> input =
          staged.rows().stream().map(row -> Objects.requireNonNull(row.origin())).toList();
      batch = messages.rows(connection, now, input);
      batch.letters().addAll(staged.letters());
    }
    awaitDefaults(now, batch);
    return batch;
  }

  private void awaitDefaults(Table now, Batch batch) throws SQLException {
    List<Column> columns = writer.watch().written(now, batch.columns());
    for (int i = 0; i < columns.size(); i++) {
      int position = i;
      Column column = columns.get(i);
      if (column.required()
          && alwaysRequired.stream().noneMatch(column.name()::equalsIgnoreCase)
          && batch.rows().stream()
              .anyMatch(row -> Literals.DEFAULT.equals(row.values()[position]))) {
        throw writer
            .watch()
            .changed(
                "has a column %s that needs a value, and a record has none. To make such records dead letters, %s. Or give the column a default"
                    .formatted(column.name(), wayToRequireMore));
      }
    }
  }
}
