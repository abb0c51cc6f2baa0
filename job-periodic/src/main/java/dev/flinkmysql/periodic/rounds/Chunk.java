package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.periodic.tables.TablePair;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;

/**
 * A range of one table, for one reader. The chunks of an attempt never overlap, so each key is read
 * and written by one subtask, in order.
 *
 * @param changedSince Unix time from which to read changes by the cursor, or {@link #EVERY_ROW}
 */
@Internal
public record Chunk(long attempt, long number, TablePair tables, KeyRange range, long changedSince)
    implements SourceSplit {
  public static final long EVERY_ROW = -1;

  @Override
  public String splitId() {
    return attempt + "-" + number;
  }
}
