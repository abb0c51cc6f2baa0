package dev.flinkmysql.common.write;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.values.FittedValues;
import dev.flinkmysql.common.values.StoredText;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Says how a writer turns a value into what its column stores. */
@Internal
public enum ValueRule {
  /** A Java value is fitted to its column, and a message's field is never rounded. */
  JAVA,

  /** A value of Flink SQL, from {@code ColumnMapping.fromFlink}, is fitted as by an INSERT. */
  SQL,

  /** No value is ever rounded. */
  EXACT,

  /** The values were read from a column of the same type, and are sent as they are. */
  CONVERTED;

  public @Nullable Object convert(Column column, @Nullable Object value) throws BadRecord {
    return switch (this) {
      case JAVA -> ColumnValues.convert(column, value);
      case SQL -> FittedValues.convert(column, value);
      case EXACT -> ColumnValues.exact(column, value);
      case CONVERTED -> value;
    };
  }

  /**
   * As {@link #convert}, for a part of a key. Its text also gets the spelling that MySQL stores.
   */
  public @Nullable Object convertKey(Column column, @Nullable Object value) throws BadRecord {
    Object converted = convert(column, value);
    return this != CONVERTED && converted instanceof String text
        ? StoredText.of(column, text)
        : converted;
  }
}
