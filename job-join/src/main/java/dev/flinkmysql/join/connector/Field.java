package dev.flinkmysql.join.connector;

import static org.apache.flink.table.types.logical.LogicalTypeFamily.CHARACTER_STRING;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.join.lookup.LookupTable;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Set;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * A column as Flink SQL declares it. A type of the wrong kind, or with too few digits after the
 * point, is refused. A single value that does not fit stops the job. Neither is ever cut to fit.
 */
record Field(String name, LogicalType type) implements Serializable {
  private static final Set<String> INTEGERS =
      Set.of("tinyint", "smallint", "mediumint", "int", "bigint", "year", "bit");
  private static final Set<String> ALSO_AS_TEXT =
      Set.of("json", "decimal", "date", "time", "datetime", "timestamp");
  private static final long NANOS_PER_MILLI = 1_000_000;

  void checkReadable(Table table) {
    Column column = LookupTable.column(table, name);
    if (!holds(column)) {
      throw new Refusal(
          "%s.%s is %s in MySQL, which %s cannot hold. Declare it as %s."
              .formatted(table.name(), name, column.columnType(), type, suggestion(column)));
    }
  }

  /** MySQL would compare 'abc' with a number as 0, and find a row. */
  void checkComparable(Table table) {
    Column column = LookupTable.column(table, name);
    if (type.is(CHARACTER_STRING) && column.charset() == null) {
      throw new Refusal(
          "%s.%s is %s in MySQL, so it can be read as text but not looked up by text."
              .formatted(table.name(), name, column.columnType()));
    }
  }

  /** This field of a key, for JDBC. Null if it can match nothing. */
  @Nullable Object keyOf(RowData row, int i) {
    if (row.isNullAt(i)) {
      return null;
    }
    return switch (type.getTypeRoot()) {
      case CHAR, VARCHAR -> row.getString(i).toString();
      case BINARY, VARBINARY -> ByteBuffer.wrap(row.getBinary(i).clone());
      case BOOLEAN -> row.getBoolean(i) ? 1 : 0;
      case TINYINT -> row.getByte(i);
      case SMALLINT -> row.getShort(i);
      case INTEGER -> row.getInt(i);
      case BIGINT -> row.getLong(i);
      case DECIMAL -> row.getDecimal(i, precision(), fraction()).toBigDecimal();
      case FLOAT -> finite(row.getFloat(i));
      case DOUBLE -> finite(row.getDouble(i));
      case DATE -> LocalDate.ofEpochDay(row.getInt(i));
      case TIME_WITHOUT_TIME_ZONE -> LocalTime.ofNanoOfDay(row.getInt(i) * NANOS_PER_MILLI);
      // An instant is held as its time in UTC, which is also the zone of every connection.
      default -> row.getTimestamp(i, fraction()).toLocalDateTime();
    };
  }

  /** This field of a result, in Flink's internal form. */
  @Nullable Object read(ResultSet row, int i) throws SQLException {
    String text = row.getString(i);
    if (text == null && type.isNullable()) {
      return null;
    }
    Object value;
    try {
      value = text == null ? null : convert(text, row, i);
    } catch (NumberFormatException | DateTimeException outOfRange) {
      value = null;
    }
    if (value == null) {
      throw new Fatal(
          "Column %s holds %s, which %s cannot hold. Declare a wider type or STRING, or change the row."
              .formatted(name, text == null ? "NULL" : text, type));
    }
    return value;
  }

  /** From MySQL's own text, because the driver's getters bend what does not fit. */
  private @Nullable Object convert(String text, ResultSet row, int i) throws SQLException {
    return switch (type.getTypeRoot()) {
      case CHAR, VARCHAR -> StringData.fromString(text);
      case BINARY, VARBINARY -> row.getBytes(i);
      case BOOLEAN -> (text.equals("0") || text.equals("1")) ? text.equals("1") : null;
      case TINYINT -> Byte.valueOf(text);
      case SMALLINT -> Short.valueOf(text);
      case INTEGER -> Integer.valueOf(text);
      case BIGINT -> Long.valueOf(text);
      case DECIMAL -> DecimalData.fromBigDecimal(new BigDecimal(text), precision(), fraction());
      case FLOAT -> (float) Double.parseDouble(text);
      case DOUBLE -> Double.valueOf(text);
      case DATE -> (int) LocalDate.parse(text).toEpochDay();
      case TIME_WITHOUT_TIME_ZONE -> (int) (LocalTime.parse(text).toNanoOfDay() / NANOS_PER_MILLI);
      default -> TimestampData.fromLocalDateTime(LocalDateTime.parse(text.replace(' ', 'T')));
    };
  }

  private boolean holds(Column column) {
    String kind = column.dataType();
    boolean integer = INTEGERS.contains(kind);
    boolean keepsFraction = column.scale() <= fraction();
    return switch (type.getTypeRoot()) {
      case CHAR, VARCHAR -> column.charset() != null || integer || ALSO_AS_TEXT.contains(kind);
      case BINARY, VARBINARY -> kind.endsWith("binary") || kind.endsWith("blob");
      case BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT -> integer;
      case DECIMAL -> integer || (kind.equals("decimal") && keepsFraction);
      case FLOAT -> kind.equals("float");
      case DOUBLE -> kind.equals("float") || kind.equals("double");
      case DATE -> kind.equals("date");
      case TIME_WITHOUT_TIME_ZONE -> kind.equals("time") && keepsFraction;
      case TIMESTAMP_WITHOUT_TIME_ZONE ->
          (kind.equals("datetime") || kind.equals("timestamp")) && keepsFraction;
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> kind.equals("timestamp") && keepsFraction;
      default -> false;
    };
  }

  private static String suggestion(Column column) {
    String kind = column.dataType();
    return switch (kind) {
      case "decimal" ->
          column.precision() > DecimalType.MAX_PRECISION
              ? "STRING"
              : "DECIMAL(%s, %s)".formatted(column.precision(), column.scale());
      case "float" -> "FLOAT";
      case "double" -> "DOUBLE";
      case "date" -> "DATE";
      case "time" -> column.scale() > 3 ? "STRING" : "TIME(" + column.scale() + ")";
      case "datetime" -> "TIMESTAMP(" + column.scale() + ")";
      case "timestamp" -> "TIMESTAMP_LTZ(" + column.scale() + ")";
      case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob" -> "BYTES";
      default -> {
        if (INTEGERS.contains(kind)) {
          yield "BIGINT";
        }
        yield column.charset() != null || kind.equals("json") ? "STRING" : "text, through a view";
      }
    };
  }

  private int precision() {
    return ((DecimalType) type).getPrecision();
  }

  /** The digits after the point that the type keeps. */
  private int fraction() {
    return switch (type.getTypeRoot()) {
      case DECIMAL -> ((DecimalType) type).getScale();
      case TIME_WITHOUT_TIME_ZONE -> Math.min(3, ((TimeType) type).getPrecision());
      case TIMESTAMP_WITHOUT_TIME_ZONE -> ((TimestampType) type).getPrecision();
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> ((LocalZonedTimestampType) type).getPrecision();
      default -> 0;
    };
  }

  private static @Nullable Double finite(double value) {
    return Double.isFinite(value) ? value : null;
  }
}
