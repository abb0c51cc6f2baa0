package dev.flinkmysql.common.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.temporal.Temporal;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The rule for SQL and Java: a value is fitted to its column as MySQL's strict INSERT fits it, and
 * what that rejects is left for MySQL to reject. The rounding is done here, so that the key of a
 * later update or delete equals the key that was stored.
 */
@Internal
public final class FittedValues {
  private FittedValues() {}

  /** Takes a converted value, an Instant, a LocalDateTime or a Duration. */
  public static @Nullable Object convert(Column column, @Nullable Object value) throws BadRecord {
    if (value == null || Literals.DEFAULT.equals(value)) {
      return value;
    }
    try {
      return fit(column, value);
    } catch (BadRecord problem) {
      throw ColumnValues.rejected(column, value, problem.reason());
    }
  }

  static Object fit(Column column, Object value) throws BadRecord {
    if (value instanceof Double number && !Double.isFinite(number)) {
      throw new BadRecord("is no number that MySQL has");
    }
    return switch (column.dataType()) {
      case "tinyint", "smallint", "mediumint", "int", "bigint" -> integer(number(value));
      case "bit" ->
          value instanceof byte[] bits ? Numbers.whole(new BigInteger(1, bits)) : integer(value);
      case "decimal" -> decimal(number(value), column.scale());
      case "float", "double" -> floating(column, number(value));
      // Here MySQL cuts a DOUBLE, where it rounds any other number.
      case "year" -> integer(value instanceof Double number ? number.longValue() : value);
      case "date", "datetime", "timestamp" -> time(column, value);
      // MySQL would take a number for the position of a member, and a copy would be no copy.
      case "enum", "set" ->
          value instanceof byte[] ? value : ColumnValues.member(column, text(value));
      case "binary" -> padded(column, value);
      case "time" ->
          value instanceof Duration time
              ? Times.text(time, column.scale())
              : Times.isTime(value) ? text(value) : value;
      case "json" -> value instanceof byte[] ? value : text(value);
      // MySQL has a spelling of its own for a DOUBLE.
      default -> value instanceof byte[] || value instanceof Double ? value : text(value);
    };
  }

  /** Text that is no number stays as it is, for MySQL to judge. */
  private static Object number(Object value) throws BadRecord {
    if (value instanceof Number || value instanceof byte[]) {
      return value;
    }
    String text = text(value);
    try {
      return Numbers.parse(text);
    } catch (BadRecord noNumber) {
      return text;
    }
  }

  /** MySQL rounds an exact number half away from zero, and a DOUBLE half to even. */
  private static Object integer(Object value) throws BadRecord {
    if (value instanceof Double number) {
      return Numbers.whole(new BigDecimal(Math.rint(number)).toBigInteger());
    }
    if (value instanceof BigDecimal number) {
      return Numbers.whole(number.setScale(0, RoundingMode.HALF_UP).toBigInteger());
    }
    return Times.isTime(value) ? text(value) : value;
  }

  private static Object decimal(Object value, int scale) {
    return value instanceof Number number
        ? exact(number).setScale(scale, RoundingMode.HALF_UP)
        : value;
  }

  private static Object floating(Column column, Object value) {
    if (!(value instanceof Number given)) {
      return value;
    }
    double number = given.doubleValue();
    if (column.dataType().equals("float")
        && !column.columnType().contains(",")
        && Math.abs(number) <= Float.MAX_VALUE) {
      return (double) (float) number;
    }
    return Double.isFinite(number) ? number : value;
  }

  /** A zero date, or a spelling such as 20260102, stays as it is, for MySQL to judge. */
  private static Object time(Column column, Object value) throws BadRecord {
    Temporal time;
    if (Times.isTime(value)) {
      time = (Temporal) value;
    } else if (value instanceof String text) {
      try {
        time = Times.parse(text);
      } catch (BadRecord otherSpelling) {
        return text(value);
      }
    } else {
      return value;
    }
    time = Times.round(time, column.scale());
    if (column.dataType().equals("date")) {
      time = Times.wallClock(time, ZoneOffset.UTC).truncatedTo(ChronoUnit.DAYS);
    }
    return Times.text(time, column);
  }

  private static Object padded(Column column, Object value) throws BadRecord {
    byte[] bytes = value instanceof byte[] raw ? raw : text(value).getBytes(UTF_8);
    return bytes.length < column.length() ? Arrays.copyOf(bytes, (int) column.length()) : bytes;
  }

  private static String text(Object value) throws BadRecord {
    if (Times.isTime(value)) {
      return Times.text(Times.wallClock((Temporal) value, ZoneOffset.UTC), 6);
    }
    if (value instanceof Duration time) {
      return Times.text(time, 6);
    }
    if (value instanceof Double number) {
      return exact(number).stripTrailingZeros().toPlainString();
    }
    return value instanceof BigDecimal number
        ? number.toPlainString()
        : ColumnValues.unicode(value.toString());
  }

  private static BigDecimal exact(Number number) {
    if (number instanceof BigDecimal exact) {
      return exact;
    }
    return number instanceof Double
        ? BigDecimal.valueOf(number.doubleValue())
        : BigDecimal.valueOf(number.longValue());
  }
}
