package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.keys.TableKey;
import java.io.Serializable;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Consumer;

/** What a round does with its chunks: the part in which the mirror and an analysis differ. */
public interface RoundWork<T> extends Serializable {

  /** A table to cut into chunks. Without a cursor, every round covers all of it. */
  record Scan(TableName table, TableKey key, boolean hasCursor) implements Serializable {}

  /** Rows that a reader fetched, and rows that it only compared inside the servers. */
  record Reads(long read, long checked) implements Serializable {
    public static final Reads NONE = new Reads(0, 0);

    public Reads plus(Reads other) {
      return new Reads(read + other.read, checked + other.checked);
    }
  }

  /** In the order of the ledger's targets. */
  List<Scan> scans();

  /** Whether a failed round may go on from its checkpoint. If not, it starts again. */
  boolean resumable();

  /** Throws if the tables are no longer as they were checked. */
  default void beforeRound(Session source, Session target) throws SQLException {}

  /** Runs on a thread of its own, so it may block. {@code out} blocks while the sink is behind. */
  Reads read(Chunk chunk, Session source, Session target, Consumer<List<T>> out)
      throws SQLException;
}
