package dev.flinkmysql.common.values;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.Temporal;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Dates and times that can be read in one way only: the year comes first. 01/02/2026 is refused,
 * and so is a bare number, which could count seconds or milliseconds.
 */
@Internal
public final class Times {
  /** What follows the time of an instant in a converted value. */
  public static final String UTC = "+00:00";

  private static final String USUAL = "0000-00-00 00:00:00.000000000";
  private static final int DAY_END = USUAL.indexOf(' ');
  private static final int SECONDS_END = USUAL.indexOf('.');
  private static final Pattern DATE_TIME =
      Pattern.compile(
          "(?i)(\\d{4})[-/.](\\d\\d?)[-/.](\\d\\d?)"
              + "(?:[T ](\\d\\d?):(\\d\\d)(?::(\\d\\d)(?:[.,](\\d{1,9}))?)?"
              + " ?(Z|UTC|GMT|([+-]\\d\\d(?::?\\d\\d)?))?)?");
  private static final Pattern TIME =
      Pattern.compile("(-?)(\\d{1,3}):(\\d\\d)(?::(\\d\\d)(?:\\.(\\d{1,9}))?)?");
  private static final int NANO_DIGITS = 9;

  private Times() {}

  /**
   * Whether the value is a time. It is asked of every value, and on Java 17 a test for the
   * interface Temporal is many times slower than one for a class.
   */
  static boolean isTime(Object value) {
    return value instanceof LocalDateTime || value instanceof Instant;
  }

  /** An Instant if the text has an offset, and otherwise a LocalDateTime. */
  public static Temporal parse(String text) throws BadRecord {
    try {
      Temporal usual = parseUsual(text);
      if (usual != null) {
        return usual;
      }
      Matcher parts = DATE_TIME.matcher(text.strip());
      if (!parts.matches()) {
        throw new BadRecord("is not written like 2026-01-02 or 2026-01-02T03:04:05+08:00");
      }
      LocalDateTime time =
          LocalDateTime.of(
              number(parts, 1),
              number(parts, 2),
              number(parts, 3),
              number(parts, 4),
              number(parts, 5),
              number(parts, 6),
              nanos(parts.group(7)));
      return parts.group(8) == null
          ? time
          : time.toInstant(ZoneOffset.of(Objects.toString(parts.group(9), "Z")));
    } catch (DateTimeException e) {
      throw new BadRecord("is not on the calendar");
    }
  }

  /** Most times are spelled as MySQL or ISO 8601 spells them, and are read without the pattern. */
  private static @Nullable Temporal parseUsual(String text) {
    int end = text.length() - (text.endsWith("Z") ? 1 : text.endsWith(UTC) ? UTC.length() : 0);
    boolean instant = end < text.length();
    boolean withTime = end >= SECONDS_END && end != SECONDS_END + 1 && end <= USUAL.length();
    if (!withTime && (end != DAY_END || instant)) {
      return null;
    }
    // The year, month, day, hour, minute, second and fraction.
    int[] numbers = new int[7];
    int part = 0;
    int number = 0;
    for (int i = 0; i < end; i++) {
      char found = text.charAt(i);
      char usual = USUAL.charAt(i);
      if (usual == '0' && found >= '0' && found <= '9') {
        number = 10 * number + found - '0';
      } else if (found == usual || (found == 'T' && i == DAY_END)) {
        numbers[part++] = number;
        number = 0;
      } else {
        return null;
      }
    }
    numbers[part] = number;
    int nanos = end > SECONDS_END ? numbers[6] * unit(end - SECONDS_END - 1) : 0;
    LocalDateTime time =
        LocalDateTime.of(
            numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5], nanos);
    return instant ? time.toInstant(ZoneOffset.UTC) : time;
  }

  /** Null if the text has no offset, or is no time. */
  static @Nullable Instant instantOf(String text) {
    try {
      return parse(text) instanceof Instant instant ? instant : null;
    } catch (BadRecord noTime) {
      return null;
    }
  }

  /** What a clock in the zone shows at an Instant. A LocalDateTime is that already. */
  public static LocalDateTime wallClock(Temporal time, ZoneId zone) throws BadRecord {
    try {
      return time instanceof Instant instant
          ? LocalDateTime.ofInstant(instant, zone)
          : (LocalDateTime) time;
    } catch (DateTimeException e) {
      throw new BadRecord("is out of range");
    }
  }

  /**
   * The converted value for a DATE, DATETIME or TIMESTAMP. It is text, which no zone or calendar of
   * the driver touches, and is spelled as MySQL spells the column's values. An instant keeps an
   * offset for a TIMESTAMP, so that the session's zone plays no part.
   */
  @SuppressWarnings("JavaLocalDateTimeGetNano") // Only the fraction is meant.
  static String text(Temporal value, Column column) throws BadRecord {
    LocalDateTime time = wallClock(value, ZoneOffset.UTC);
    if (column.dataType().equals("date")) {
      if (!time.toLocalTime().equals(LocalTime.MIDNIGHT)) {
        throw new BadRecord("would lose its time of day");
      }
      return day(time);
    }
    requireFraction(time.getNano(), column.scale());
    String text = text(time, column.scale());
    return value instanceof Instant && column.dataType().equals("timestamp") ? text + UTC : text;
  }

  /** With seconds always: MySQL rejects an offset that follows the minutes. */
  @SuppressWarnings("JavaLocalDateTimeGetNano")
  static String text(LocalDateTime time, int scale) throws BadRecord {
    StringBuilder text = new StringBuilder(USUAL.length()).append(day(time));
    text.append(time.getHour() < 10 ? " 0" : " ").append(time.getHour());
    text.append(time.getMinute() < 10 ? ":0" : ":").append(time.getMinute());
    text.append(time.getSecond() < 10 ? ":0" : ":").append(time.getSecond());
    if (scale > 0) {
      text.append('.').append(Integer.toString(1_000_000_000 + time.getNano()), 1, 1 + scale);
    }
    return text.toString();
  }

  /** The value for a TIME, rounded as MySQL rounds it: 23:59:59.6 can become 24:00:00. */
  static String text(Duration time, int scale) {
    Duration nudged = time.abs().plusNanos(unit(scale) / 2);
    Duration rounded = nudged.minusNanos(nudged.toNanosPart() % unit(scale));
    return String.format(
        Locale.ROOT,
        "%s%02d:%02d:%02d.%06d",
        time.isNegative() ? "-" : "",
        rounded.toHours(),
        rounded.toMinutesPart(),
        rounded.toSecondsPart(),
        rounded.toNanosPart() / 1000);
  }

  /** Rounds half up, as MySQL does. MySQL itself forgets a time's offset when it rounds. */
  static Temporal round(Temporal time, int scale) {
    int unit = unit(scale);
    int excess = time.get(ChronoField.NANO_OF_SECOND) % unit;
    return time.plus(excess < unit - excess ? -excess : unit - excess, ChronoUnit.NANOS);
  }

  /** The value of a TIME, which can be negative or longer than a day. */
  static Duration duration(String text) throws BadRecord {
    Matcher parts = TIME.matcher(text.strip());
    if (!parts.matches()) {
      throw new BadRecord("is not written like 03:04:05");
    }
    if (number(parts, 3) > 59 || number(parts, 4) > 59) {
      throw new BadRecord("has more than 59 minutes or seconds");
    }
    long seconds = 3600L * number(parts, 2) + 60L * number(parts, 3) + number(parts, 4);
    Duration time = Duration.ofSeconds(seconds, nanos(parts.group(5)));
    return parts.group(1).isEmpty() ? time : time.negated();
  }

  static String time(String text, int scale) throws BadRecord {
    requireFraction(duration(text).toNanosPart(), scale);
    return text.strip();
  }

  /** Java spells other years with a sign, which MySQL would take for a delimiter. */
  private static String day(LocalDateTime time) throws BadRecord {
    if (time.getYear() < 0 || time.getYear() > 9999) {
      throw new BadRecord("is out of range");
    }
    return time.toLocalDate().toString();
  }

  static void requireFraction(int nanos, int scale) throws BadRecord {
    if (nanos % unit(scale) != 0) {
      throw new BadRecord("would lose part of a second");
    }
  }

  /** The nanoseconds of the last of so many digits after the point. */
  private static int unit(int scale) {
    int unit = 1;
    for (int digit = scale; digit < NANO_DIGITS; digit++) {
      unit *= 10;
    }
    return unit;
  }

  private static int number(Matcher parts, int group) {
    return Integer.parseInt(Objects.toString(parts.group(group), "0"));
  }

  private static int nanos(@Nullable String fraction) {
    return fraction == null ? 0 : Integer.parseInt(fraction) * unit(fraction.length());
  }
}
