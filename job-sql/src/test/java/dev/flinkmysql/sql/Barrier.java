package dev.flinkmysql.sql;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;

/** Holds a copy from src to dst at its middle row, until it is closed. */
record Barrier(Database db, Connection connection, String waiters) implements AutoCloseable {
  static final int ROWS = 12_000;

  /** A hint for dst, so that a writer that commits each batch has done so when the copy stops. */
  static final String SMALL_BATCHES = "/*+ OPTIONS('sink.buffer-flush.max-rows' = '100') */";

  /** src is a view that takes a named lock on the way. */
  static Database createTables(Database db) {
    return db.grant("SELECT, INSERT, UPDATE")
        .execute(
            """
            CREATE TABLE base (id INT PRIMARY KEY, name VARCHAR(200)); CREATE TABLE dst LIKE base;
            INSERT INTO base WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %s)
            SELECT n, REPEAT(MD5(n), 6) FROM s;
            CREATE VIEW src AS SELECT * FROM base
            WHERE IF(id = %s, COALESCE(GET_LOCK('%s', 300) + RELEASE_LOCK('%3$s'), 1), 1);
            """
                .formatted(ROWS, ROWS / 2, db.name()));
  }

  static Barrier inTheScan(Database db) throws SQLException {
    return hold(
        db,
        "DO GET_LOCK(DATABASE(), 0)",
        "information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'");
  }

  static Barrier inTheWrite(Database db) throws SQLException {
    return hold(
        db,
        "INSERT INTO dst VALUES (" + ROWS / 2 + ", 'uncommitted')",
        "performance_schema.data_locks WHERE object_schema = DATABASE() AND lock_status = 'WAITING'");
  }

  private static Barrier hold(Database db, String sql, String waiters) throws SQLException {
    Connection connection = db.connect();
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
    return new Barrier(db, connection, waiters);
  }

  void awaitCopy() {
    Await.until("the copy to write rows", this::hasWritten);
    awaitStop();
  }

  void awaitStop() {
    Await.until("the copy to stop", () -> db.query("SELECT COUNT(*) FROM " + waiters).number() > 0);
  }

  /** Whether several small batches are written. Rows that are not yet committed count too. */
  private boolean hasWritten() throws SQLException {
    try (Connection reader = db.connect();
        Statement statement = reader.createStatement()) {
      reader.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
      return statement.executeQuery("SELECT 1 FROM dst LIMIT 1 OFFSET 500").next();
    }
  }

  void release() throws SQLException {
    connection.abort(Runnable::run);
  }

  @Override
  public void close() throws SQLException {
    release();
  }
}
