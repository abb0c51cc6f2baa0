package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.TablePair;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** What a round does: the part in which the mirror and an analysis differ. */
@Internal
public interface RoundWork<T> extends Serializable {

  /** Checks the tables before every attempt. */
  interface TableCheck {
    /** With {@code recheckAll}, tables whose definitions have not changed are checked again too. */
    RoundTables run(boolean recheckAll);
  }

  /** The tables that a round covers, and those that it leaves out. */
  record RoundTables(List<TablePair> ready, List<Waiting> waiting) {}

  /**
   * A target that is left out until the user has done what {@code reason} says.
   *
   * @param source as the bookkeeping table records it
   */
  record Waiting(TableName target, String source, String reason) {}

  /** Rows that a reader fetched, and rows that it only compared inside the servers. */
  record Reads(long read, long checked) implements Serializable {
    public static final Reads NONE = new Reads(0, 0);

    public Reads plus(Reads other) {
      return new Reads(read + other.read, checked + other.checked);
    }
  }

  /** The check runs in the JobManager. Without a log, there are no locks either. */
  TableCheck tableCheck(Endpoints endpoints, @Nullable TargetLocks locks, @Nullable RoundLog log);

  /** Runs on a thread of its own, so it may block. {@code out} blocks while the sink is behind. */
  Reads read(Chunk chunk, Endpoints endpoints, Consumer<List<T>> out);
}
