package dev.flinkmysql.common.values;

import static java.time.temporal.ChronoField.NANO_OF_SECOND;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import java.math.BigInteger;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.Temporal;
import java.util.Calendar;
import java.util.Date;
import java.util.Locale;
import java.util.regex.Pattern;

/** Says which of MySQL's values a Java object stands for. {@link FittedValues} then fits it. */
final class JavaValues {
  private static final int MOST_FRACTION_DIGITS = 6;
  private static final Pattern DIGITS_OF_A_DATE = Pattern.compile("\\d{8}(\\d{6}(\\.\\d+)?)?");
  private static final DateTimeFormatter TIME =
      new DateTimeFormatterBuilder()
          .appendPattern("HH:mm:ss")
          .appendFraction(NANO_OF_SECOND, 0, MOST_FRACTION_DIGITS, true)
          .toFormatter(Locale.ROOT);

  private JavaValues() {}

  /** Returns a converted value, an Instant, a LocalDateTime or a Duration. */
  static Object plain(Column column, Object value) throws BadRecord {
    String type = column.dataType();
    if (value instanceof String || value instanceof byte[]) {
      return value;
    }
    if (value instanceof Boolean yes) {
      return type.equals("json") || type.equals("enum") ? yes.toString() : (Object) (yes ? 1L : 0L);
    }
    if (value instanceof Number number) {
      // MySQL would read some counts of milliseconds as dates in the year 177.
      if (column.hasDate() && !DIGITS_OF_A_DATE.matcher(ColumnValues.text(number)).matches()) {
        throw new BadRecord("is a number. If it counts from 1970, make an Instant of it");
      }
      return number(type, number);
    }
    try {
      Object time = inJavaTime(type, value);
      if (column.hasDate()) {
        return dateAndTime(time);
      }
      return type.equals("time") ? timeOfDay(time) : text(time);
    } catch (DateTimeException | ArithmeticException e) {
      throw new BadRecord("is out of range");
    }
  }

  private static Object number(String type, Number number) throws BadRecord {
    if (number instanceof Long || number instanceof Double) {
      return number;
    }
    if (number instanceof Integer || number instanceof Short || number instanceof Byte) {
      return number.longValue();
    }
    if (number instanceof Float) {
      // The float 0.1 has one digit, though as a double it is 0.10000000149011612.
      return type.equals("float") ? number.doubleValue() : Double.parseDouble(number.toString());
    }
    return number instanceof BigInteger whole ? Numbers.whole(whole) : ColumnValues.number(number);
  }

  /**
   * JDBC defines its three types by what a clock shows in the JVM's zone, so that is what they
   * stand for. A Timestamp is also an instant, which a TIMESTAMP column can keep.
   */
  @SuppressWarnings("JavaUtilDate")
  private static Object inJavaTime(String type, Object value) {
    if (value instanceof Timestamp time) {
      return type.equals("timestamp") ? time.toInstant() : time.toLocalDateTime();
    }
    if (value instanceof java.sql.Date day) {
      return day.toLocalDate();
    }
    if (value instanceof Time time) {
      return time.toLocalTime().plus(Duration.ofMillis(Math.floorMod(time.getTime(), 1000)));
    }
    if (value instanceof Date instant) {
      return instant.toInstant();
    }
    return value instanceof Calendar calendar ? calendar.toInstant() : value;
  }

  /** Like MySQL, this rounds to microseconds first, and the column's own digits come second. */
  private static Object dateAndTime(Object value) throws BadRecord {
    if (value instanceof LocalDate day) {
      return day.atStartOfDay();
    }
    if (value instanceof LocalTime) {
      // MySQL would read 03:04:05 as a day in April 2003.
      throw new BadRecord("has no date");
    }
    if (value instanceof OffsetDateTime || value instanceof ZonedDateTime) {
      return dateAndTime(Instant.from((Temporal) value));
    }
    return value instanceof Instant || value instanceof LocalDateTime
        ? Times.round((Temporal) value, MOST_FRACTION_DIGITS)
        : value.toString();
  }

  private static Object timeOfDay(Object value) throws BadRecord {
    if (value instanceof Duration length) {
      return Duration.ofNanos(length.toNanos());
    }
    if (value instanceof LocalTime time) {
      return Duration.ofNanos(time.toNanoOfDay());
    }
    return dateAndTime(value) instanceof Temporal time
        ? timeOfDay(Times.wallClock(time, ZoneOffset.UTC).toLocalTime())
        : value.toString();
  }

  /** An instant stays in ISO 8601, because MySQL's spelling has no place for its offset. */
  private static String text(Object value) {
    if (value instanceof LocalDateTime time) {
      return time.toLocalDate() + " " + TIME.format(time);
    }
    return value instanceof LocalTime time ? TIME.format(time) : value.toString();
  }
}
