package dev.flinkmysql.common.write;

import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * An upsert or a delete of the row with some key.
 *
 * @param values one for each column written. A delete needs only those of the key.
 */
@SuppressWarnings("ArrayRecordComponent")
@Internal
public record Change(boolean delete, @Nullable Object[] values) {}
