package dev.flinkmysql.common.values;

import static org.apache.flink.table.types.logical.LogicalTypeFamily.APPROXIMATE_NUMERIC;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.BINARY_STRING;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.CHARACTER_STRING;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.EXACT_NUMERIC;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.INTERVAL;
import static org.apache.flink.table.types.logical.LogicalTypeFamily.PREDEFINED;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import java.io.Serializable;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.temporal.Temporal;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.TimeType;
import org.jspecify.annotations.Nullable;

/**
 * A column and the type that Flink SQL declares for it. A value is read exactly or stops the job,
 * and is written by {@link FittedValues}.
 *
 * @param zone {@code table.local-time-zone}. It turns instants into wall-clock times and back where
 *     only one side is an instant, as when MySQL's TIMESTAMP is declared as Flink's TIMESTAMP(3).
 */
@Internal
public record ColumnMapping(ColumnReader reader, LogicalType type, ZoneId zone)
    implements Serializable {
  private static final TimeType MILLISECONDS = new TimeType(3);
  private static final long NANOS_PER_MILLI = 1_000_000;

  public ColumnMapping {
    if (!type.is(PREDEFINED) || type.is(INTERVAL)) {
      throw new Refusal(
          "Column %s of %s is declared as %s, which MySQL cannot hold. Declare it as %s."
              .formatted(
                  reader.column().sql(), reader.table(), type, FlinkTypes.of(reader.column())));
    }
  }

  public Column column() {
    return reader.column();
  }

  /** Whether MySQL and Flink compare its values alike. */
  public boolean isInteger() {
    return FlinkTypes.INTEGERS.contains(column().dataType()) && type.is(EXACT_NUMERIC);
  }

  /**
   * The expression for {@link #read}.
   *
   * @param alias the table's name in the query, or empty
   */
  public String select(String alias) {
    return isReadRaw() ? "CAST(" + reader.name(alias) + " AS BINARY)" : reader.select(alias);
  }

  /** The value in Flink's internal form. */
  public @Nullable Object read(ResultSet row, int position) throws SQLException {
    Object value;
    if (isReadRaw()) {
      value = row.getBytes(position);
    } else if (type.is(CHARACTER_STRING) && reader.isZeroFilled()) {
      value = row.getString(position);
    } else {
      value = reader.read(row, position);
    }
    if (value == null) {
      if (type.isNullable()) {
        return null;
      }
      throw new Fatal(
          "Column %s of %s holds NULL, but is declared as %s. Let it be NULL, or change the row."
              .formatted(column().sql(), reader.table(), type));
    }
    try {
      return toFlink(value);
    } catch (BadRecord e) {
      throw new Fatal(
          "Column %s of %s is %s and holds %s, which Flink's %s cannot hold. Declare a wider type or STRING, leave the column out, or change the row."
              .formatted(
                  column().sql(),
                  reader.table(),
                  column().columnType(),
                  ColumnValues.shown(value),
                  type));
    }
  }

  /** The converted value to store for a field of a row. */
  public @Nullable Object write(RowData row, int index) throws BadRecord {
    return FittedValues.convert(column(), fromFlink(row, index));
  }

  /** A field as a converted value, an Instant or a LocalDateTime, not yet fitted to the column. */
  public @Nullable Object fromFlink(RowData row, int index) throws BadRecord {
    if (row.isNullAt(index)) {
      return null;
    }
    Object value =
        switch (type.getTypeRoot()) {
          case BOOLEAN -> row.getBoolean(index) ? 1L : 0L;
          case TINYINT -> (long) row.getByte(index);
          case SMALLINT -> (long) row.getShort(index);
          case INTEGER -> (long) row.getInt(index);
          case BIGINT -> row.getLong(index);
          case FLOAT -> (double) row.getFloat(index);
          case DOUBLE -> row.getDouble(index);
          case DECIMAL -> row.getDecimal(index, precision(), fractionDigits()).toBigDecimal();
          case CHAR, VARCHAR -> row.getString(index).toString();
          case BINARY, VARBINARY -> row.getBinary(index).clone();
          case DATE -> LocalDate.ofEpochDay(row.getInt(index)).toString();
          case TIME_WITHOUT_TIME_ZONE ->
              DateTimeFormatter.ISO_LOCAL_TIME.format(
                  LocalTime.ofNanoOfDay(row.getInt(index) * NANOS_PER_MILLI));
          case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
              row.getTimestamp(index, fractionDigits()).toInstant();
          default -> row.getTimestamp(index, fractionDigits()).toLocalDateTime();
        };
    String kind = column().dataType();
    if (value instanceof String text && (kind.equals("timestamp") || kind.equals("datetime"))) {
      try {
        value = Times.parse(text);
      } catch (BadRecord otherSpelling) {
        return text;
      }
    }
    if (!Times.isTime(value)) {
      return value;
    }
    Temporal time = (Temporal) value;
    try {
      if (kind.equals("timestamp")) {
        return FlinkValues.instant(time, zone);
      }
      LocalDateTime wallClock = Times.wallClock(time, zone);
      return kind.startsWith("date") || type.is(CHARACTER_STRING)
          ? wallClock
          : Times.text(wallClock, fractionDigits());
    } catch (BadRecord problem) {
      throw ColumnValues.rejected(column(), value, problem.reason());
    }
  }

  private boolean isReadRaw() {
    return type.is(BINARY_STRING) && !column().dataType().equals("timestamp");
  }

  /** Where the value and the type are of different kinds, the value goes as MySQL would show it. */
  private Object toFlink(Object value) throws BadRecord {
    boolean asText =
        type.is(CHARACTER_STRING)
            || type.is(BINARY_STRING) != (value instanceof byte[])
            || (value instanceof Double && !type.is(APPROXIMATE_NUMERIC));
    // A TIME holds milliseconds, also where the script declares it with no precision.
    LogicalType target = type instanceof TimeType ? MILLISECONDS : type;
    return FlinkValues.of(target, asText ? text(value) : value, zone);
  }

  private String text(Object value) throws BadRecord {
    if (value instanceof String text) {
      Instant instant = column().dataType().equals("timestamp") ? Times.instantOf(text) : null;
      return instant == null ? text : Times.text(Times.wallClock(instant, zone), column().scale());
    }
    if (value instanceof byte[] bytes) {
      return Objects.requireNonNull(reader.text(bytes));
    }
    if (value instanceof Double number) {
      boolean single = column().dataType().equals("float");
      return new BigDecimal(single ? Float.toString(number.floatValue()) : number.toString())
          .stripTrailingZeros()
          .toPlainString();
    }
    if (column().dataType().equals("year") && value.equals(0L)) {
      return "0000";
    }
    return value instanceof BigDecimal number ? number.toPlainString() : value.toString();
  }

  private int precision() {
    return ((DecimalType) type).getPrecision();
  }

  private int fractionDigits() {
    return FlinkTypes.fractionDigits(type);
  }
}
