package dev.flinkmysql.periodic.mirror;

import java.util.List;

/**
 * One transaction's worth of repairs to one table. Flink carries pages, not rows, so its cost per
 * record does not count. Public, so that Flink serializes it as a POJO.
 *
 * @param rows to write, in the layout of {@link MirroredTable#selectRows}
 * @param deletedKeys the values of each key to delete
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared; a List would need Kryo.
public record Changes(int table, byte[][][] rows, byte[][][] deletedKeys) {
  private static final byte[][][] NONE = {};

  static Changes write(int table, List<byte[][]> rows) {
    return new Changes(table, rows.toArray(NONE), NONE);
  }

  static Changes delete(int table, List<byte[][]> keys) {
    return new Changes(table, NONE, keys.toArray(NONE));
  }
}
