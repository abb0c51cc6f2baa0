package dev.flinkmysql.common.write;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.function.BiFunctionWithException;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Replaces all rows of a table once: it converts the new rows, stages them in a {@link
 * Replacement}, and commits them in one transaction.
 *
 * <p>The staged rows live on one connection, and were converted for one definition of the table. If
 * either is lost, the writer throws an exception on which Flink restarts the job, and the source
 * sends the rows again. Any other failure stops the job. In both cases the old rows stay.
 */
@Internal
public final class ReplacingWriter implements AutoCloseable {
  private static final int BATCH_BYTES = 1 << 20;

  private final MySql mysql;
  private final TableName table;
  private final List<String> names;
  private final BiFunctionWithException<Column, @Nullable Object, @Nullable Object, BadRecord> rule;
  private final BackgroundSession session;
  private @Nullable Replacement replacement;
  private List<@Nullable Object[]> batch = new ArrayList<>();
  private long batchBytes;

  /** The rule is a {@link ValueRule}'s {@code convert}, or a function that calls it. */
  public ReplacingWriter(
      MySql mysql,
      Counter retries,
      TableName table,
      List<String> names,
      BiFunctionWithException<Column, @Nullable Object, @Nullable Object, BadRecord> rule) {
    this.mysql = mysql;
    this.table = table;
    this.rule = rule;
    this.names = names;
    session = new BackgroundSession(mysql, retries, this::failure);
  }

  /** Takes one unconverted value for each column, and keeps no reference to the array. */
  public void add(@Nullable Object[] values) {
    List<Column> columns = replacement().columns();
    @Nullable Object[] row = new Object[columns.size()];
    try {
      for (int i = 0; i < row.length; i++) {
        row[i] = rule.apply(columns.get(i), values[i]);
      }
    } catch (BadRecord bad) {
      throw rejected(bad.reason());
    }
    batch.add(row);
    batchBytes += BatchInsert.bytes(row);
    if (batchBytes >= BATCH_BYTES) {
      stageBatch();
    }
  }

  /**
   * Takes a batch of Flink SQL's rows in place of single rows, and stages it in the background.
   *
   * @param key the columns by which the rows are upserts and deletes, or none
   * @param rejections hears of each row that cannot be stored, if there is no key. Two threads call
   *     it.
   */
  public void add(Batch input, List<String> key, BiConsumer<InputRow, String> rejections) {
    Replacement staged = replacement();
    List<Integer> positions = key.stream().map(names::indexOf).toList();
    List<InputRow> sources = new ArrayList<>();
    List<InputRow> rows = new ArrayList<>();
    for (InputRow row : input.rows()) {
      try {
        rows.add(convert(row, staged.columns(), positions));
        sources.add(row);
      } catch (BadRecord bad) {
        if (!key.isEmpty()) {
          throw rejected(bad.reason());
        }
        rejections.accept(row, bad.reason());
      }
    }
    session.start(
        unused -> {
          if (key.isEmpty()) {
            staged.add(
                PendingChanges.values(rows),
                (position, e) ->
                    rejections.accept(
                        sources.get(position), "MySQL rejected the row: " + e.getMessage()));
          } else {
            staged.change(rows, positions);
          }
        });
  }

  /** The temporary table takes NULL in every column, so it would not reject such a row. */
  private static InputRow convert(InputRow row, List<Column> columns, List<Integer> key)
      throws BadRecord {
    @Nullable Object[] values = new Object[columns.size()];
    for (int i = 0; i < values.length; i++) {
      Column column = columns.get(i);
      if (key.contains(i)) {
        values[i] = ValueRule.SQL.convertKey(column, row.values()[i]);
      } else if (!row.delete()) {
        values[i] = ValueRule.SQL.convert(column, row.values()[i]);
        if (values[i] == null && !column.nullable() && !column.autoIncrement()) {
          throw new BadRecord("Column '%s' cannot be null".formatted(column.name()));
        }
      }
    }
    return new InputRow(row.delete(), values, null);
  }

  /** Runs work on the connection that holds the staged rows, and so lasts until the commit. */
  public void prepare(ThrowingConsumer<Connection, SQLException> work) {
    Replacement staged = replacement();
    session.start(unused -> work.accept(staged.connection()));
    session.await();
  }

  /**
   * Commits what {@code transaction} does, and returns its result. It calls {@link
   * Replacement#apply}, and may check or record more on the same connection.
   */
  public <T> T commit(Replacement.Transaction<T> transaction) {
    stageBatch();
    Replacement staged = replacement();
    return call(unused -> staged.commit(transaction));
  }

  /** The stop for a row that the table cannot hold. */
  public Fatal rejected(String reason) {
    return new Fatal(
        "%s cannot store a result: %s.%nIts old rows stay. Change the result or the table, then start the job again."
            .formatted(table, reason));
  }

  /** Never throws. MySQL drops the staged rows, and rolls back what is not committed. */
  @Override
  public void close() {
    session.close();
  }

  /** An outage is waited out only here, while there are no staged rows to lose. */
  private Replacement replacement() {
    if (replacement == null) {
      replacement = call(server -> new Replacement(server.call(c -> c), table, names));
    }
    return replacement;
  }

  private void stageBatch() {
    Replacement staged = replacement();
    List<@Nullable Object[]> rows = batch;
    batch = new ArrayList<>();
    batchBytes = 0;
    session.start(unused -> staged.add(rows, BatchInsert.Rejections.THROW));
  }

  private <T> T call(FunctionWithException<Session, T, SQLException> work) {
    CompletableFuture<T> result = new CompletableFuture<>();
    session.start(server -> result.complete(work.apply(server)));
    session.await();
    return result.join();
  }

  private RuntimeException failure(SQLException e) {
    if (SqlErrors.isFaultOfRow(e)) {
      String advice =
          e.getErrorCode() == MysqlErrorNumbers.ER_DUP_ENTRY
              ? ". If two keys differ only in case or accents, make them equal in the result, or give the column the collation utf8mb4_0900_bin"
              : "";
      return rejected(e.getMessage() + advice);
    }
    if (SqlErrors.needsRestart(e)) {
      String reason = SqlErrors.explain(e, mysql).lines().findFirst().orElse("");
      Progress.say("Replacing the rows of %s broke off: %s".formatted(table, reason));
    }
    return SqlErrors.failure(e, mysql);
  }
}
