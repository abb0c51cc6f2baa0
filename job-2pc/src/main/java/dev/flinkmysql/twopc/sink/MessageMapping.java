package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonObject;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.write.Batch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * A mapping whose columns follow the table. The sink stages the messages themselves, and maps them
 * in the transaction that stores their rows. So a column that was added a moment ago is filled.
 */
@Internal
public interface MessageMapping extends RowMapping<Message> {

  /** Creates the bookkeeping tables that the mapping needs, if they are missing. */
  void createTables(Connection connection) throws SQLException;

  /** It may be called again for the same messages, in this transaction or in a later one. */
  Batch rows(Connection connection, Table definition, List<Message> messages) throws SQLException;

  /**
   * The writer skips tombstones and blank messages, and stages no message that is too large to be
   * read.
   */
  @Override
  default @Nullable Object @Nullable [] map(Message message) throws BadRecord {
    return JsonObject.isBlank(message.value()) ? null : new Object[0];
  }
}
