package dev.flinkmysql.sql.write;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableWatch;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.write.BackgroundSession;
import dev.flinkmysql.common.write.BatchInsert;
import dev.flinkmysql.common.write.Change;
import dev.flinkmysql.common.write.ChangeWriter;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Stores batches, through outages and changes to the table's definition. Each batch has a
 * transaction of its own, unless the sink asks for one transaction for all of them.
 */
final class DirectWrite {
  private static final int PING_SECONDS = 10;

  /** MySQL copies the whole transaction to its binary log before it answers the commit. */
  private static final int LAST_COMMIT_TIMEOUT_MILLIS = 3_600_000;

  private final DirectSink sink;
  private final InsertTarget target;
  private final List<Column> planned;
  private final TableWatch watch;
  private final ChangeWriter byKey;
  private final boolean rollsBack;

  /** The connection of the one transaction. The sink then has one lane, whose thread uses it. */
  private @Nullable Connection open;

  DirectWrite(DirectSink sink) {
    this.sink = sink;
    target = sink.target();
    planned = target.columns();
    watch = new TableWatch(target.table());
    byKey = new ChangeWriter(target.table(), planned, target.keyNames()).withExactKeys();
    rollsBack = target.table().engine().equalsIgnoreCase("InnoDB");
  }

  void store(Session session, List<Change> batch) throws SQLException {
    if (open != null) {
      // An outage cannot be waited out here, because it undoes the earlier batches.
      write(open, batch);
    } else if (sink.oneTransaction()) {
      session.call(connection -> write(begin(connection), batch));
    } else if (target.key().isEmpty()) {
      createCommitMarker();
      session.call(connection -> commit(write(begin(connection), batch)));
    } else {
      createCommitMarker();
      session.transaction(connection -> write(connection, batch));
    }
  }

  /** Commits the one transaction, if there is one. Call it after the last batch. */
  void finish(BackgroundSession lane) throws InterruptedException {
    try {
      lane.start(
          session -> {
            if (open != null) {
              createCommitMarker();
              open.setNetworkTimeout(Runnable::run, LAST_COMMIT_TIMEOUT_MILLIS);
              commit(open);
            }
          });
      lane.await();
    } catch (SQLException e) {
      throw Rejections.failure(target, e);
    }
  }

  private Connection begin(Connection connection) throws SQLException {
    if (sink.oneTransaction()) {
      open = connection;
      // The rows may be slow to come, and the transaction would end with an idle connection.
      Sql.execute(connection, "SET wait_timeout = 86400");
    }
    Sql.execute(connection, "START TRANSACTION");
    return connection;
  }

  private Connection write(Connection connection, List<Change> batch) throws SQLException {
    if (!target.key().isEmpty()) {
      requireFit(byKey.currentColumns(connection), batch);
      byKey.apply(connection, batch);
      return connection;
    }
    Table now = watch.current(connection);
    if (!now.equals(target.table())) {
      requireFit(watch.written(now, Column.names(planned)), batch);
    }
    try {
      new BatchInsert(now.name(), planned, List.of())
          .write(connection, batch.stream().map(Change::values).toList());
      return connection;
    } catch (SQLException e) {
      throw unlessInDoubt(e, rollsBack);
    }
  }

  private boolean commit(Connection connection) throws SQLException {
    try {
      Sql.execute(connection, "COMMIT");
      return true;
    } catch (SQLException e) {
      throw unlessInDoubt(e, rollsBack && connection.isValid(PING_SECONDS));
    }
  }

  /** A session repeats its work after an outage, so it must not see one if rows may be stored. */
  private SQLException unlessInDoubt(SQLException e, boolean undone) {
    if (undone || !SqlErrors.isTransient(e)) {
      return e;
    }
    throw new UnknownWriteOutcome(
        "A write to %s was cut off, and may or may not be stored. %s"
            .formatted(target.table().name(), SqlErrors.explain(e, target.mysql())),
        e);
  }

  private void createCommitMarker() {
    Path marker = Path.of(sink.commitMarker());
    if (!sink.commitMarker().isEmpty() && !Files.exists(marker)) {
      try {
        Files.write(marker, new byte[0], StandardOpenOption.CREATE, StandardOpenOption.SYNC);
      } catch (IOException e) {
        throw new Fatal("Cannot write to --state.dir: " + e + ". Free space, or choose another.");
      }
    }
  }

  /** The values were fitted to the columns of the plan. An altered one must not round them more. */
  private void requireFit(List<Column> now, List<Change> batch) throws SQLException {
    for (int i = 0; i < now.size(); i++) {
      if (now.get(i).equals(planned.get(i))) {
        continue;
      }
      for (Change change : batch) {
        try {
          if (change.values()[i] != null) {
            change.values()[i] = ColumnValues.exact(now.get(i), change.values()[i]);
          }
        } catch (BadRecord bad) {
          throw watch.changed(
              "was altered: %s. Start the job again for the new column, or change it back"
                  .formatted(bad.reason()));
        }
      }
    }
  }
}
