package dev.flinkmysql.join.writer;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.state.VersionedFormat;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * The key of the row that a writer has stored last. If MySQL is restored from a backup, or fails
 * over to a replica that lags, this row is gone. The job must then stop, because its checkpoints
 * have moved past the messages of the lost rows, and nothing would write those again.
 */
record LastRow(String topic, int partition, long offset) {
  static final VersionedFormat<LastRow> FORMAT =
      new VersionedFormat<>(
          1,
          (row, out) -> {
            out.writeUTF(row.topic);
            out.writeInt(row.partition);
            out.writeLong(row.offset);
          },
          (version, in) -> new LastRow(in.readUTF(), in.readInt(), in.readLong()));

  static LastRow of(Message origin) {
    return new LastRow(origin.topic(), origin.partition(), origin.offset());
  }

  boolean isIn(Connection connection, TableName table) throws SQLException {
    String find =
        "SELECT 1 FROM %s WHERE topic = ? AND kafka_partition = ? AND kafka_offset = ?"
            .formatted(table.sql());
    return !Sql.query(connection, find, row -> true, topic, partition, offset).isEmpty();
  }

  void requireIn(Connection connection, TableName table) throws SQLException {
    if (!isIn(connection, table)) {
      throw new Fatal(
          """
          %s has lost the row that this job wrote last, of offset %s in partition %s of '%s'.
          If MySQL has gone back in time, start the job without state, with a --kafka.start before the backup: it adds the missing rows. For bin/run, first delete the job's folder in --state.dir.
          If you delete rows on purpose, add --%s."""
              .formatted(table, offset, partition, topic, WideTable.ALLOW_DELETES.key()));
    }
  }
}
