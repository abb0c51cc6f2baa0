package dev.flinkmysql.twopc.sink;

import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.flink.annotation.Internal;

/** Writes batches to the target, in the caller's transaction. */
@Internal
public sealed interface Destination extends Serializable permits RowDestination, ChangeDestination {

  /** Batches that are read one at a time, and can be read again. */
  @FunctionalInterface
  interface Batches {
    SinkBatch read(int index) throws SQLException;
  }

  RowCounts write(Connection connection, int count, Batches batches) throws SQLException;
}
