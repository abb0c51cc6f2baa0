package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/**
 * What the sink knows of its records.
 *
 * @param columns those that the mapping gives values for. A {@link MessageMapping} has none.
 * @param mergeKey the columns by which a change replaces an earlier one before it is staged, if any
 */
record RecordFormat<T>(
    RowMapping<T> mapping,
    List<Column> columns,
    @Nullable SerializableFunction<T, Message> origin,
    List<String> mergeKey,
    @Nullable SerializableFunction<T, Boolean> isDelete)
    implements Serializable {}
