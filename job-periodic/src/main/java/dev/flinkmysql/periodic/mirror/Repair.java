package dev.flinkmysql.periodic.mirror;

import org.apache.flink.annotation.Internal;

/**
 * One page of repairs to one table. Flink carries pages, not rows, so its cost per record does not
 * count. Public, so that Flink serializes it as a POJO.
 *
 * @param tables a serialized {@link dev.flinkmysql.periodic.tables.TablePair}
 * @param rows in the layout of {@link SourceRows}, or the values of each key to delete
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared; a List would need Kryo.
@Internal
public record Repair(byte[] tables, Step step, byte[][][] rows) {

  /** A table with a key is written and deleted from. One without is replaced, in three steps. */
  public enum Step {
    WRITE,
    DELETE,
    BEGIN_REPLACEMENT,
    ADD,
    COMMIT_REPLACEMENT
  }
}
