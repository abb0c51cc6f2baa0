package dev.flinkmysql.common.rows;

import dev.flinkmysql.common.BadRecord;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Dates and times that can be read in one way only: the year comes first. 01/02/2026 is refused,
 * and so is a bare number, which could count seconds or milliseconds.
 */
final class Times {
  private static final Pattern DATE_TIME =
      Pattern.compile(
          "(?i)(\\d{4})[-/.](\\d\\d?)[-/.](\\d\\d?)"
              + "(?:[T ](\\d\\d?):(\\d\\d)(?::(\\d\\d)(?:[.,](\\d{1,9}))?)?"
              + " ?(?:Z|UTC|GMT|([+-]\\d\\d(?::?\\d\\d)?))?)?");
  private static final Pattern TIME =
      Pattern.compile("-?\\d{1,3}:\\d\\d(?::\\d\\d(?:\\.(\\d{1,9}))?)?");
  private static final int NANO_DIGITS = 9;

  private Times() {}

  /** A time with an offset is moved to UTC, the zone of every session. Others stay as written. */
  static LocalDateTime parse(String text) throws BadRecord {
    Matcher parts = DATE_TIME.matcher(text.strip());
    if (!parts.matches()) {
      throw new BadRecord("is not written like 2026-01-02 or 2026-01-02T03:04:05+08:00");
    }
    try {
      return LocalDateTime.of(
              number(parts, 1),
              number(parts, 2),
              number(parts, 3),
              number(parts, 4),
              number(parts, 5),
              number(parts, 6),
              nanos(parts.group(7)))
          .minusSeconds(ZoneOffset.of(Objects.toString(parts.group(8), "Z")).getTotalSeconds());
    } catch (DateTimeException e) {
      throw new BadRecord("is not on the calendar");
    }
  }

  static String date(LocalDateTime time) throws BadRecord {
    if (!time.toLocalTime().equals(LocalTime.MIDNIGHT)) {
      throw new BadRecord("would lose its time of day");
    }
    return day(time);
  }

  /** Text, because the driver passes that on untouched by any zone or calendar. */
  @SuppressWarnings("JavaLocalDateTimeGetNano") // Only the fraction is meant.
  static String dateTime(LocalDateTime time, int scale) throws BadRecord {
    requireFraction(time.getNano(), scale);
    return day(time) + " " + time.toLocalTime();
  }

  static String time(String text, int scale) throws BadRecord {
    Matcher parts = TIME.matcher(text.strip());
    if (!parts.matches()) {
      throw new BadRecord("is not written like 03:04:05");
    }
    requireFraction(nanos(parts.group(1)), scale);
    return parts.group();
  }

  /** Java spells other years with a sign, which MySQL would take for a delimiter. */
  private static String day(LocalDateTime time) throws BadRecord {
    if (time.getYear() < 0 || time.getYear() > 9999) {
      throw new BadRecord("is out of range");
    }
    return time.toLocalDate().toString();
  }

  private static void requireFraction(int nanos, int scale) throws BadRecord {
    if (nanos != 0 && nanos % (int) Math.pow(10, NANO_DIGITS - scale) != 0) {
      throw new BadRecord("would lose part of a second");
    }
  }

  private static int number(Matcher parts, int group) {
    return Integer.parseInt(Objects.toString(parts.group(group), "0"));
  }

  private static int nanos(@Nullable String fraction) {
    return fraction == null
        ? 0
        : Integer.parseInt(fraction + "0".repeat(NANO_DIGITS - fraction.length()));
  }
}
