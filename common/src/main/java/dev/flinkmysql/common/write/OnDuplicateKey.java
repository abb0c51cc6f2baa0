package dev.flinkmysql.common.write;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** What a row does to the stored row that has its key. */
@Internal
@FunctionalInterface
public interface OnDuplicateKey extends Serializable {

  /**
   * The assignments of ON DUPLICATE KEY UPDATE, in which {@link BatchInsert#NEW} names the row
   * sent.
   *
   * @param columns those that the statement may change
   */
  List<String> assignments(TableName table, List<Column> columns);
}
