package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * One sink's rows in a table that has a row for each transaction. Rows are listed without locks and
 * changed by their whole key, since a locking scan would run into a prepared branch's marker.
 */
record TransactionTable(SinkId sink, TableName name) {
  private static final String KEY =
      " WHERE sink = ? AND subtask = ? AND epoch = ? AND sequence = ?";

  static final String SINK_COLUMN =
      "sink VARCHAR(%s) CHARSET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL"
          .formatted(SinkId.LONGEST_NAME);

  void create(Connection connection, String moreColumns) throws SQLException {
    Table table =
        Privilege.createIfMissing(
            connection,
            name,
            """
            (%s, subtask INT NOT NULL, epoch BIGINT NOT NULL, sequence BIGINT NOT NULL,
             after_checkpoint BIGINT NOT NULL, %s PRIMARY KEY (sink, subtask, epoch, sequence)
            ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC
            """
                .formatted(SINK_COLUMN, moreColumns));
    table.requireInnoDb();
    Privilege.require(connection, table, Privilege.SELECT, Privilege.INSERT, Privilege.DELETE);
  }

  List<TransactionId> list(Connection connection) throws SQLException {
    return Sql.query(
        connection,
        "SELECT subtask, epoch, sequence, after_checkpoint FROM " + name.sql() + " WHERE sink = ?",
        row -> new TransactionId(row.getInt(1), row.getLong(2), row.getLong(3), row.getLong(4)),
        sink.name());
  }

  Optional<byte[]> read(Connection connection, TransactionId id, String column)
      throws SQLException {
    String select = "SELECT " + column + " FROM " + name.sql() + KEY;
    return Sql.query(connection, select, row -> row.getBytes(1), key(id)).stream().findFirst();
  }

  void insert(Connection connection, TransactionId id, Object... moreValues) throws SQLException {
    List<Object> values = new ArrayList<>(List.of(key(id)));
    values.add(id.afterCheckpoint());
    values.addAll(List.of(moreValues));
    String insert = "INSERT INTO " + name.sql() + " VALUES (?" + ", ?".repeat(values.size() - 1);
    Sql.execute(connection, insert + ")", values.toArray());
  }

  /** False if there was no such row. */
  boolean delete(Connection connection, TransactionId id) throws SQLException {
    return Sql.execute(connection, "DELETE FROM " + name.sql() + KEY, key(id)) > 0;
  }

  void deleteIf(Connection connection, Predicate<TransactionId> condition) throws SQLException {
    for (TransactionId id : list(connection)) {
      if (condition.test(id)) {
        delete(connection, id);
      }
    }
  }

  private Object[] key(TransactionId id) {
    return new Object[] {sink.name(), id.subtask(), id.epoch(), id.sequence()};
  }
}
