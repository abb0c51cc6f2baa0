package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.mysql.Table;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.InstantiationUtil;

/**
 * A source and its target, as a round found them. It travels with every chunk, so readers and
 * writers follow a changed table with no restart.
 *
 * @param assumed the layouts under which the source's columns are known to hold nothing excluded
 */
@Internal
public record TablePair(SourceTable source, Table target, List<Layout> assumed)
    implements Serializable {

  public byte[] toBytes() {
    try {
      return InstantiationUtil.serializeObject(this);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * These bytes only travel between tasks. No checkpoint holds them, so their format may change.
   */
  public static TablePair fromBytes(byte[] bytes) {
    try {
      return InstantiationUtil.deserializeObject(bytes, TablePair.class.getClassLoader());
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
  }
}
