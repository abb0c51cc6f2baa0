package dev.flinkmysql.sql.tables;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.BufferedSinkWriter;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.ReplaceRow;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * The writer of a {@link DirectSink}. It has no dead letters, so it stops at a row that its table
 * cannot hold. It commits each batch, unless the sink asks for one transaction for all of them.
 *
 * <p>Rows with a key can be written again after an outage. Rows without one would then be stored
 * twice, so they are sent again only if MySQL is sure to have rolled them back.
 */
final class DirectWriter extends BufferedSinkWriter<RowData> {
  /** Neighbouring integer keys share a connection, so that two seldom fill the same page. */
  private static final int NEIGHBOURING_KEYS = 4096;

  private static final int PING_SECONDS = 10;

  /** MySQL copies the whole transaction to its binary log before it answers the commit. */
  private static final int LAST_COMMIT_TIMEOUT_MILLIS = 3_600_000;

  private final DirectSink sink;
  private final InsertTarget target;
  private final List<Column> columns;
  private final int[] key;
  private final TableWriter table;
  private final boolean canRollBack;
  private final Counter sent;

  /** The connection of the one transaction, once it has begun. */
  private @Nullable Connection openTransaction;

  DirectWriter(DirectSink sink, SinkWriterMetricGroup metrics) {
    super(
        sink.target().mysql(),
        Column.names(sink.target().columns()),
        sink.changelog() ? sink.target().keyNames() : List.of(),
        sink.connections(),
        sink.maxRows(),
        metrics);
    this.sink = sink;
    target = sink.target();
    columns = target.columns();
    key = target.key().stream().mapToInt(target.written()::indexOf).toArray();
    table =
        key.length == 0
            ? TableWriter.appending(target.table(), ValueRule.SQL)
            : TableWriter.changing(
                target.table(), ValueRule.SQL, target.keyNames(), ReplaceRow.ALWAYS);
    canRollBack = target.table().engine().equalsIgnoreCase("InnoDB");
    sent = metrics.getNumRecordsSendCounter();
  }

  @Override
  public void write(RowData row, Context context) {
    try {
      @Nullable Object[] values = target.values(row);
      // Two keys that their column stores as one must count as one here. Otherwise the delete of
      // the first, which waits for the checkpoint, would remove the row of the second.
      for (int part : key) {
        values[part] = ValueRule.SQL.convertKey(columns.get(part), values[part]);
      }
      add(new InputRow(InsertTarget.isDelete(row), values, null), group(values));
      sent.inc();
    } catch (BadRecord bad) {
      throw failure(new SQLDataException(bad.reason(), "22000"));
    }
  }

  /** The rows of one key are in one group, so the last one wins. */
  private long group(@Nullable Object[] values) {
    if (key.length == 0) {
      return sent.getCount() / sink.maxRows();
    }
    Object first = values[key[0]];
    if (first instanceof Long number) {
      return number / NEIGHBOURING_KEYS;
    }
    return first instanceof byte[] raw ? Arrays.hashCode(raw) : Objects.hashCode(first);
  }

  @Override
  protected int store(Session session, List<Batch> batches) throws SQLException {
    if (openTransaction != null) {
      // An outage cannot be waited out here, because it undoes the earlier batches.
      return write(openTransaction, batches);
    }
    if (sink.oneTransaction()) {
      return session.call(
          connection -> {
            // The rows may be slow to come, and the transaction would end with an idle connection.
            Sql.allowLongIdleTime(connection);
            Sql.execute(connection, "START TRANSACTION");
            openTransaction = connection;
            return write(connection, batches);
          });
    }
    createCommitMarker();
    if (key.length > 0) {
      return session.transaction(connection -> write(connection, batches));
    }
    return session.call(
        connection -> {
          Sql.execute(connection, "START TRANSACTION");
          int written = write(connection, batches);
          commit(connection);
          return written;
        });
  }

  @Override
  public void flush(boolean endOfInput) {
    super.flush(endOfInput);
    Connection connection = openTransaction;
    if (endOfInput && connection != null) {
      start(session -> commitOneTransaction(connection));
      super.flush(true);
    }
  }

  private int write(Connection connection, List<Batch> batches) throws SQLException {
    boolean repeatable = canRollBack || key.length > 0;
    if (!repeatable) {
      // An outage that shows before the first INSERT can still be waited out.
      table.watch().written(table.watch().current(connection), Column.names(columns));
    }
    try {
      return table
          .write(
              connection, batches.size(), (i, now) -> batches.get(i), TableWriter.TRANSACTION_BYTES)
          .batches();
    } catch (SQLException e) {
      throw repeatable ? e : stopIfOutage(e);
    }
  }

  private void commitOneTransaction(Connection connection) throws SQLException {
    boolean created = createCommitMarker();
    try {
      connection.setNetworkTimeout(Runnable::run, LAST_COMMIT_TIMEOUT_MILLIS);
      commit(connection);
    } catch (SQLException e) {
      // A commit that MySQL refuses for its size stores nothing, so the next run may repeat it.
      if (created && SqlErrors.isTooLarge(e)) {
        IOUtils.closeQuietly(() -> Files.delete(Path.of(sink.commitMarker())));
      }
      throw e;
    }
  }

  private void commit(Connection connection) throws SQLException {
    try {
      Sql.execute(connection, "COMMIT");
    } catch (SQLException e) {
      // A group refuses a commit that is too large with the same error that a member gives when it
      // loses its group. In the second case, the other members may have stored the rows. A stream
      // would repeat them at its restart anyway, and only its session knows when to give up.
      boolean mayRepeat =
          SqlErrors.isTooLarge(e) ? sink.stream() : canRollBack && connection.isValid(PING_SECONDS);
      throw mayRepeat ? e : stopIfOutage(e);
    }
  }

  /** A session repeats its work after an outage, so it must not see one if rows may be stored. */
  private SQLException stopIfOutage(SQLException e) {
    if (!SqlErrors.isTransient(e)) {
      return e;
    }
    throw new UnknownWriteOutcome(
        "A write to %s was cut off, and may or may not be stored. %s"
            .formatted(target.table().name(), SqlErrors.explain(e, target.mysql())),
        e);
  }

  /** Returns false if the sink has no marker, or if the file exists already. */
  private boolean createCommitMarker() {
    Path marker = Path.of(sink.commitMarker());
    if (sink.commitMarker().isEmpty() || Files.exists(marker)) {
      return false;
    }
    try {
      Files.write(marker, new byte[0], StandardOpenOption.CREATE, StandardOpenOption.SYNC);
      return true;
    } catch (IOException e) {
      throw new Fatal("Cannot write to --state.dir: " + e + ". Free space, or choose another.");
    }
  }

  @Override
  protected RuntimeException failure(SQLException e) {
    if (!SqlErrors.isFaultOfRow(e)) {
      return super.failure(e);
    }
    String advice =
        e.getErrorCode() == MysqlErrorNumbers.ER_DUP_ENTRY && target.hasTextKey()
            ? "If two keys differ only in case or accents, make them equal in the query, or give"
                + " the column the collation utf8mb4_0900_bin."
            : "Change the query or the table.";
    String problem = e.getErrorCode() == 0 ? "A row does not fit" : "MySQL rejected a row for";
    return new Fatal(
        "%s %s: %s. %s".formatted(problem, target.table().name(), e.getMessage(), advice));
  }
}
