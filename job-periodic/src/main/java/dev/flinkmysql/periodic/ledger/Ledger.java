package dev.flinkmysql.periodic.ledger;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;

/**
 * The job's rows in the bookkeeping table, one for each target.
 *
 * <p>Every try at a round gets a higher <em>attempt</em> number here, before it reads anything. A
 * write commits only together with an update of its target's row under that number. So once a newer
 * attempt has begun, nothing that an older one read can reach the target, whichever task, zombie or
 * second job still holds it.
 *
 * @param targets all in one database
 */
public record Ledger(List<TableName> targets) implements Serializable {
  public static final String TABLE = "flink_periodic_rounds";

  static final String DEFINITION =
      """
      (
        target_table VARCHAR(64) NOT NULL PRIMARY KEY,
        source VARCHAR(255) NOT NULL,
        ownership ENUM('created', 'adopted', 'shared') NOT NULL,
        table_created_at TIMESTAMP NULL,
        round BIGINT,
        started_at TIMESTAMP(3) NULL,
        finished_at TIMESTAMP(3) NULL,
        rows_read BIGINT,
        rows_written BIGINT,
        rows_deleted BIGINT,
        attempt BIGINT NOT NULL DEFAULT 0,
        attempt_started_at TIMESTAMP(3) NULL,
        attempt_written BIGINT NOT NULL DEFAULT 0,
        attempt_deleted BIGINT NOT NULL DEFAULT 0,
        attempt_writers INT NOT NULL DEFAULT 0,
        attempt_writers_done JSON
      ) ENGINE = InnoDB COLLATE utf8mb4_bin COMMENT 'format 1'
      """;

  /** What a round did to its targets. */
  public record Writes(long written, long deleted) {}

  /** Returns the new attempt: the server's time in milliseconds, unless that has gone back. */
  public long begin(Connection connection) throws SQLException {
    long attempt =
        Sql.query(
                connection,
                "SELECT GREATEST(MAX(attempt) + 1, UNIX_TIMESTAMP(NOW(3)) * 1000) FROM " + table(),
                row -> row.getLong(1))
            .get(0);
    long rows =
        Sql.execute(
            connection,
            "UPDATE %s SET attempt = %s, attempt_started_at = NOW(3), attempt_written = 0,"
                    .formatted(table(), attempt)
                + " attempt_deleted = 0, attempt_writers = 0, attempt_writers_done = '{}'"
                + whereOurs(),
            names());
    if (rows != targets.size()) {
      throw new Fatal(
          "A row of this job was deleted from %s. No data is lost: start the job again."
              .formatted(table()));
    }
    return attempt;
  }

  /**
   * Counts a write, as the last statement of its transaction. If the attempt is over, rolls the
   * transaction back and returns false: the newer attempt reads those rows again.
   */
  public boolean admit(Connection connection, long attempt, int target, Writes writes)
      throws SQLException {
    long rows =
        Sql.execute(
            connection,
            "UPDATE "
                + table()
                + " SET attempt_written = attempt_written + ?, attempt_deleted = attempt_deleted + ?"
                + " WHERE target_table = ? AND attempt = ?",
            writes.written(),
            writes.deleted(),
            targets.get(target).name(),
            attempt);
    if (rows == 0) {
      Sql.execute(connection, "ROLLBACK");
    }
    return rows > 0;
  }

  /**
   * A writer has written all that the attempt sent it: Flink has no way back from sink to source.
   * Returns false if the attempt is over.
   */
  public boolean writerDone(Connection connection, long attempt, int writer, int writers)
      throws SQLException {
    long rows =
        Sql.execute(
            connection,
            "UPDATE "
                + table()
                + " SET attempt_writers = ?, attempt_writers_done = JSON_SET(attempt_writers_done, ?, 1)"
                + " WHERE target_table = ? AND attempt = ?",
            writers,
            "$.w" + writer,
            targets.get(0).name(),
            attempt);
    return rows > 0;
  }

  public boolean allWritersDone(Connection connection, long attempt) throws SQLException {
    List<Boolean> done =
        Sql.query(
            connection,
            "SELECT attempt_writers > 0 AND JSON_LENGTH(attempt_writers_done) = attempt_writers FROM "
                + table()
                + " WHERE target_table = ? AND attempt = ?",
            row -> row.getBoolean(1),
            targets.get(0).name(),
            attempt);
    if (done.isEmpty()) {
      throw new IllegalStateException("Another job has begun a round on " + targets.get(0));
    }
    return done.get(0);
  }

  /** Publishes the attempt as the last finished round. */
  public Writes finish(Connection connection, long attempt, long round, long[] rowsRead)
      throws SQLException {
    for (int i = 0; i < targets.size(); i++) {
      Sql.execute(
          connection,
          "UPDATE "
              + table()
              + " SET round = ?, started_at = attempt_started_at, finished_at = NOW(3), rows_read = ?,"
              + " rows_written = attempt_written, rows_deleted = attempt_deleted"
              + " WHERE target_table = ? AND attempt = ?",
          round,
          rowsRead[i],
          targets.get(i).name(),
          attempt);
    }
    return Sql.query(
            connection,
            "SELECT SUM(rows_written), SUM(rows_deleted) FROM " + table() + whereOurs(),
            row -> new Writes(row.getLong(1), row.getLong(2)),
            names())
        .get(0);
  }

  TableName name() {
    return targets.get(0).sibling(TABLE);
  }

  private String table() {
    return name().sql();
  }

  private String whereOurs() {
    return " WHERE target_table IN ("
        + String.join(",", Collections.nCopies(targets.size(), "?"))
        + ")";
  }

  private Object[] names() {
    return targets.stream().map(TableName::name).toArray();
  }
}
