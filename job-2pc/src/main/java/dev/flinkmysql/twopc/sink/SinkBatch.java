package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.letters.MessageBatch;
import dev.flinkmysql.common.mysql.Column;
import java.util.BitSet;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Records that commit together.
 *
 * @param columns the definitions that the rows' values were converted for
 * @param fields which of the columns got a message's field in any row. A converted value no longer
 *     shows its kind, and these must not be rounded if their column is narrowed before the commit.
 * @param deletes which of the rows are deletes, by their place in the list
 * @param reached the positions after these messages, skipped ones included, if they came from Kafka
 */
@Internal
public record SinkBatch(
    List<Column> columns,
    BitSet fields,
    MessageBatch records,
    BitSet deletes,
    @Nullable TopicPositions reached) {

  public RowCounts counts() {
    return new RowCounts(records.rows().size(), records.deadLetters().size());
  }
}
