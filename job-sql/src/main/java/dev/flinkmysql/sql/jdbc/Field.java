package dev.flinkmysql.sql.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.temporal.ChronoField;
import java.util.Set;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * A MySQL column and the type that Flink has for it. A value crosses exactly or fails the job.
 *
 * <p>Dates and times travel as text, which no calendar or zone of the JVM can shift. The session is
 * in UTC, as is Flink's inner form of a TIMESTAMP_LTZ, so an instant needs no conversion either.
 */
record Field(TableName table, Column column, LogicalType type) implements Serializable {
  private static final Set<String> INTEGERS =
      Set.of("tinyint", "smallint", "mediumint", "int", "bigint");
  private static final Set<String> TEMPORALS = Set.of("date", "time", "datetime", "timestamp");
  private static final long NANOS_PER_MILLI = 1_000_000;

  Field {
    if (!type.is(LogicalTypeFamily.PREDEFINED) || type.is(LogicalTypeFamily.INTERVAL)) {
      throw new Refusal(
          "Column %s of %s is declared as %s, which MySQL cannot hold."
              .formatted(column.sql(), table, type));
    }
  }

  /** Whether MySQL and Flink compare its values alike. */
  boolean isInteger() {
    return INTEGERS.contains(column.dataType()) && type.is(LogicalTypeFamily.EXACT_NUMERIC);
  }

  /** What a query selects for it. MySQL would print a FLOAT with six digits only. */
  String select() {
    if (column.dataType().equals("float") && !type.is(LogicalTypeFamily.CHARACTER_STRING)) {
      return "CAST(" + column.sql() + " AS DOUBLE)";
    }
    return TEMPORALS.contains(column.dataType())
        ? "CAST(" + column.sql() + " AS CHAR)"
        : column.sql();
  }

  /** The most bytes that a value can take. */
  long width() {
    boolean unlimited = column.dataType().matches("json|geom.*|multi.*|linestring|polygon");
    return unlimited ? Integer.MAX_VALUE : Math.max(32, column.length());
  }

  /** The value in Flink's inner form. */
  @Nullable Object read(ResultSet row, int position) throws SQLException {
    Object value;
    try {
      value = convert(row, position);
    } catch (SQLException | ArithmeticException | DateTimeException | CharacterCodingException e) {
      throw new Fatal(
          "Column %s of %s is %s and holds %.80s, which Flink's %s cannot hold. Declare the column with a wider type or as STRING, or leave it out."
              .formatted(column.sql(), table, column.columnType(), row.getString(position), type));
    }
    if (value == null && !type.isNullable()) {
      throw new Fatal(
          "Column %s of %s holds NULL, but is declared as %s."
              .formatted(column.sql(), table, type));
    }
    return value;
  }

  /**
   * The value to store. Even in strict mode, MySQL would round off digits that it has no room for.
   */
  @Nullable Object stored(RowData row, int index) {
    Object value = parameter(row, index);
    if (value != null && fractionDigits(value) > column.scale()) {
      throw new Fatal(
          "Column %s of %s is %s, and would round %s. Round the value in the query, or widen the column."
              .formatted(column.sql(), table, column.columnType(), value));
    }
    return value;
  }

  private int fractionDigits(Object value) {
    if (value instanceof BigDecimal || value instanceof Double) {
      boolean exact = INTEGERS.contains(column.dataType()) || column.dataType().equals("decimal");
      // A double's last digits are noise, which only an integer column must not drop.
      return exact && (value instanceof BigDecimal || column.scale() == 0)
          ? new BigDecimal(value.toString()).stripTrailingZeros().scale()
          : 0;
    }
    if (value instanceof String text && TEMPORALS.contains(column.dataType())) {
      int point = text.indexOf('.');
      int end = text.length();
      while (end > point + 1 && text.charAt(end - 1) == '0') {
        end--;
      }
      return point < 0 ? 0 : end - point - 1;
    }
    return 0;
  }

  /** The value as a parameter of a statement. */
  @Nullable Object parameter(RowData row, int index) {
    if (row.isNullAt(index)) {
      return null;
    }
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> row.getBoolean(index);
      case TINYINT -> row.getByte(index);
      case SMALLINT -> row.getShort(index);
      case INTEGER -> row.getInt(index);
      case BIGINT -> row.getLong(index);
      case FLOAT -> finite(row.getFloat(index));
      case DOUBLE -> finite(row.getDouble(index));
      case DECIMAL -> {
        DecimalType decimal = (DecimalType) type;
        yield row.getDecimal(index, decimal.getPrecision(), decimal.getScale()).toBigDecimal();
      }
      case CHAR, VARCHAR -> row.getString(index).toString();
      case BINARY, VARBINARY -> row.getBinary(index);
      case DATE -> LocalDate.ofEpochDay(row.getInt(index)).toString();
      case TIME_WITHOUT_TIME_ZONE ->
          LocalTime.ofNanoOfDay(row.getInt(index) * NANOS_PER_MILLI).toString();
      default -> row.getTimestamp(index, digits()).toLocalDateTime().toString().replace('T', ' ');
    };
  }

  private @Nullable Object convert(ResultSet row, int position)
      throws SQLException, CharacterCodingException {
    if (type.is(LogicalTypeFamily.BINARY_STRING)) {
      return row.getBytes(position);
    }
    if (type.isAnyOf(LogicalTypeRoot.BOOLEAN) || type.is(LogicalTypeFamily.EXACT_NUMERIC)) {
      BigDecimal number = row.getBigDecimal(position);
      return number == null ? null : exactNumber(number);
    }
    if (type.is(LogicalTypeFamily.APPROXIMATE_NUMERIC)) {
      double number = row.getDouble(position);
      if (type.is(LogicalTypeRoot.DOUBLE) || row.wasNull()) {
        return row.wasNull() ? null : number;
      }
      require((float) number == number);
      return (float) number;
    }
    String text = text(row, position);
    if (text == null) {
      return null;
    }
    return type.is(LogicalTypeFamily.CHARACTER_STRING) ? StringData.fromString(text) : time(text);
  }

  /** The driver would put U+FFFD in the place of bytes that are no text. */
  private @Nullable String text(ResultSet row, int position)
      throws SQLException, CharacterCodingException {
    if (column.charset() != null || column.length() == 0) {
      return row.getString(position);
    }
    byte[] bytes = row.getBytes(position);
    return bytes == null ? null : UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
  }

  private Object exactNumber(BigDecimal number) {
    return switch (type.getTypeRoot()) {
      case TINYINT -> number.byteValueExact();
      case SMALLINT -> number.shortValueExact();
      case INTEGER -> number.intValueExact();
      case BIGINT -> number.longValueExact();
      case BOOLEAN -> {
        require(number.signum() == 0 || number.compareTo(BigDecimal.ONE) == 0);
        yield number.signum() != 0;
      }
      default -> {
        DecimalType decimal = (DecimalType) type;
        DecimalData value =
            DecimalData.fromBigDecimal(number, decimal.getPrecision(), decimal.getScale());
        require(value != null && value.toBigDecimal().compareTo(number) == 0);
        yield value;
      }
    };
  }

  private Object time(String text) {
    if (type.is(LogicalTypeRoot.TIME_WITHOUT_TIME_ZONE)) {
      long nanos = LocalTime.parse(text).toNanoOfDay();
      require(nanos % NANOS_PER_MILLI == 0);
      return (int) (nanos / NANOS_PER_MILLI);
    }
    LocalDateTime time =
        LocalDateTime.parse(text.contains(":") ? text.replace(' ', 'T') : text + "T00:00");
    if (type.is(LogicalTypeRoot.DATE)) {
      require(time.toLocalTime().equals(LocalTime.MIDNIGHT));
      return (int) time.toLocalDate().toEpochDay();
    }
    require(time.get(ChronoField.NANO_OF_SECOND) % (int) Math.pow(10, 9 - digits()) == 0);
    return TimestampData.fromLocalDateTime(time);
  }

  private int digits() {
    return type instanceof TimestampType timestamp
        ? timestamp.getPrecision()
        : ((LocalZonedTimestampType) type).getPrecision();
  }

  private double finite(double number) {
    if (!Double.isFinite(number)) {
      throw new Fatal("Column %s of %s cannot hold %s.".formatted(column.sql(), table, number));
    }
    return number;
  }

  private static void require(boolean exact) {
    if (!exact) {
      throw new ArithmeticException("The value would change");
    }
  }
}
