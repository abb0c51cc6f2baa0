package dev.flinkmysql.common.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.json.JsonValue.Kind;
import dev.flinkmysql.common.mysql.Column;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.ZoneOffset;
import java.time.temporal.Temporal;
import java.util.HexFormat;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Turns a value into what its column stores, or says why the column cannot store it.
 *
 * <p>The kind of the value decides. A message's field is somebody else's data, so it is stored
 * unchanged or not at all: 1.005 is rejected for a DECIMAL(10,2). A Java value is the program's own
 * result, so it is fitted as MySQL's strict INSERT fits it: 1.005 becomes 1.01. What MySQL rejects
 * by itself is mostly left to it.
 */
@Internal
public final class ColumnValues {
  private static final int SHOWN_CHARACTERS = 60;
  private static final Pattern POSITION = Pattern.compile("\\s*[+-]?\\d+\\s*");
  private static final JsonFactory JSON =
      JsonFactory.builder().enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION).build();

  private ColumnValues() {}

  /**
   * Returns a converted value: null, {@link Literals#DEFAULT}, a Long, Double, BigDecimal, String
   * or byte[]. Converting that again for the same column changes nothing.
   *
   * <p>An instant (an Instant, OffsetDateTime, ZonedDateTime, java.util.Date, or text with an
   * offset) is that instant in a TIMESTAMP and its time in UTC in a DATETIME. A time with no offset
   * reads back as written, from a TIMESTAMP in the server's zone. A java.sql.Timestamp is its
   * instant in a TIMESTAMP, and its {@code toLocalDateTime()} in any other column.
   *
   * @param value null, {@link Literals#DEFAULT}, a {@link JsonValue}, which is never rounded, or a
   *     Java value: a number, boolean, string, byte[], date or time. Any other object, such as a
   *     UUID or an enum, stands for its {@code toString()}.
   */
  public static @Nullable Object convert(Column column, @Nullable Object value) throws BadRecord {
    if (value == null || value instanceof JsonValue || Literals.DEFAULT.equals(value)) {
      return exact(column, value);
    }
    try {
      return requireInRange(column, FittedValues.fit(column, JavaValues.plain(column, value)));
    } catch (BadRecord problem) {
      throw rejected(column, value, problem.reason());
    }
  }

  /**
   * The value in a form that can be stored until {@link #convert} is called, and that shares
   * nothing with the caller that can change. Only the column's kind counts here, and not its size.
   */
  public static @Nullable Object snapshot(Column column, @Nullable Object value) throws BadRecord {
    if (value == null || value instanceof JsonValue || Literals.DEFAULT.equals(value)) {
      return value;
    }
    try {
      return value instanceof byte[] raw ? raw.clone() : JavaValues.plain(column, value);
    } catch (BadRecord problem) {
      throw rejected(column, value, problem.reason());
    }
  }

  /**
   * As {@link #convert} does for a JsonValue, whatever the value's kind. This is for a field that
   * is no longer a JsonValue, and for a key to search by.
   */
  public static @Nullable Object exact(Column column, @Nullable Object value) throws BadRecord {
    if (value == null || (value instanceof JsonValue json && json.kind() == Kind.NULL)) {
      if (!column.nullable() && !column.autoIncrement()) {
        throw new BadRecord(column.name() + ": null is not allowed");
      }
      return null;
    }
    if (Literals.DEFAULT.equals(value)) {
      if (column.required()) {
        throw new BadRecord(column.name() + ": the field is missing, and has no default");
      }
      return value;
    }
    try {
      return convertPresent(column, value);
    } catch (BadRecord problem) {
      throw rejected(column, value, problem.reason());
    }
  }

  /** Whether MySQL is sure to accept a converted value. It judges all others by itself. */
  public static boolean isSurelyAccepted(Column column, @Nullable Object value) {
    String type = column.dataType();
    if (value instanceof String text && column.hasDate()) {
      try {
        int year = Times.wallClock(Times.parse(text), ZoneOffset.UTC).getYear();
        return !type.equals("timestamp") || (year > 1970 && year < 2038);
      } catch (BadRecord otherSpelling) {
        return false;
      }
    }
    if (value instanceof String) {
      return "utf8mb4".equals(column.charset()) && (type.endsWith("char") || type.endsWith("text"));
    }
    if (value instanceof Number number) {
      boolean checked =
          FlinkTypes.INTEGERS.contains(type)
              || type.equals("decimal")
              || column.columnType().equals("double");
      return checked && !(column.unsigned() && number.doubleValue() < 0);
    }
    return value == null || Literals.DEFAULT.equals(value);
  }

  /**
   * MySQL would reject these too, but only at the commit. A changelog stops at such a value, and
   * once it is in a checkpoint, a corrected program no longer gets past it.
   */
  private static Object requireInRange(Column column, Object fitted) throws BadRecord {
    String type = column.dataType();
    if (FlinkTypes.INTEGERS.contains(type) || type.equals("decimal")) {
      return convertPresent(column, fitted);
    }
    if (fitted instanceof String text && (type.endsWith("char") || type.endsWith("text"))) {
      string(column, text.stripTrailing());
    }
    return fitted;
  }

  static BadRecord rejected(Column column, Object value, String reason) {
    return new BadRecord(
        "%s %s: '%s' %s".formatted(column.name(), column.columnType(), shown(value), reason));
  }

  /** The start of a value, for a message. */
  public static String shown(Object value) {
    String text =
        value instanceof byte[] raw
            ? HexFormat.of().formatHex(raw, 0, Math.min(raw.length, SHOWN_CHARACTERS))
            : value instanceof JsonValue json ? json.text() : value.toString();
    return text.length() > SHOWN_CHARACTERS ? text.substring(0, SHOWN_CHARACTERS) + "..." : text;
  }

  private static Object convertPresent(Column column, Object value) throws BadRecord {
    return switch (column.dataType()) {
      case "tinyint" -> Numbers.integer(numberOrBoolean(value), 8, column.unsigned());
      case "smallint" -> Numbers.integer(number(value), 16, column.unsigned());
      case "mediumint" -> Numbers.integer(number(value), 24, column.unsigned());
      case "int" -> Numbers.integer(number(value), 32, column.unsigned());
      case "bigint" -> Numbers.integer(number(value), 64, column.unsigned());
      case "bit" -> Numbers.integer(numberOrBoolean(value), column.precision(), true);
      case "decimal" -> Numbers.decimal(number(value), column.precision(), column.scale());
      case "float", "double" -> floating(column, value);
      case "year" -> year(number(value));
      case "date", "datetime", "timestamp" -> Times.text(time(value), column);
      case "time" -> Times.time(text(value), column.scale());
      case "char", "varchar", "tinytext", "text", "mediumtext", "longtext" ->
          string(column, unicode(text(value)));
      case "enum", "set" -> member(column, unicode(text(value)));
      case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob" ->
          bytes(column, value instanceof byte[] raw ? raw : unicode(text(value)).getBytes(UTF_8));
      case "json" -> json(value);
      default -> throw new BadRecord("cannot be written: this column type is not supported");
    };
  }

  static String text(Object value) throws BadRecord {
    if (value instanceof byte[]) {
      throw new BadRecord("needs a binary column");
    }
    if (value instanceof BigDecimal number && Numbers.isModest(number)) {
      return number.toPlainString();
    }
    return value instanceof JsonValue json ? json.text() : value.toString();
  }

  static BigDecimal number(Object value) throws BadRecord {
    if (value instanceof Long || value instanceof Integer) {
      return BigDecimal.valueOf(((Number) value).longValue());
    }
    return value instanceof BigDecimal number && Numbers.isModest(number)
        ? number
        : Numbers.parse(text(value));
  }

  static BigDecimal numberOrBoolean(Object value) throws BadRecord {
    String text = text(value).strip();
    if (text.equalsIgnoreCase("true")) {
      return BigDecimal.ONE;
    }
    return text.equalsIgnoreCase("false") ? BigDecimal.ZERO : number(value);
  }

  static Temporal time(Object value) throws BadRecord {
    return Times.isTime(value) ? (Temporal) value : Times.parse(text(value));
  }

  private static double floating(Column column, Object value) throws BadRecord {
    boolean single = column.dataType().equals("float");
    boolean fixedDigits = column.columnType().contains(",");
    Object written = value;
    if (value instanceof Double exact && Double.isFinite(exact)) {
      boolean isFloat = exact.floatValue() == exact;
      if (!fixedDigits && (isFloat || !single)) {
        return exact;
      }
      // The FLOAT 0.1 was converted to the double 0.10000000149011612, but has one digit.
      written = single && isFloat ? exact.floatValue() + "" : value;
    }
    BigDecimal number = number(written);
    return Numbers.floating(
        fixedDigits ? Numbers.decimal(number, column.precision(), column.scale()) : number, single);
  }

  /** MySQL would read 26 as 2026. */
  private static Number year(BigDecimal number) throws BadRecord {
    Number year = Numbers.integer(number, 16, true);
    if (year.intValue() > 0 && year.intValue() < 100) {
      throw new BadRecord("needs four digits");
    }
    return year;
  }

  /**
   * Half of a surrogate pair, which a JSON escape can spell, would be stored as a question mark.
   */
  public static String unicode(String text) throws BadRecord {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))) {
        if (!UTF_8.newEncoder().canEncode(text)) {
          throw new BadRecord("is not valid Unicode");
        }
        break;
      }
    }
    return text;
  }

  /** MySQL cuts a value to fit if all that it cuts is white space. */
  private static String string(Column column, String text) throws BadRecord {
    boolean limitInBytes =
        column.dataType().endsWith("text") && String.valueOf(column.charset()).startsWith("utf8");
    if (text.length() * 3L > column.length()) {
      long length =
          limitInBytes ? text.getBytes(UTF_8).length : text.codePointCount(0, text.length());
      if (length > column.length()) {
        throw new BadRecord("is too long");
      }
    }
    return text;
  }

  /** MySQL takes a number that is no member for the position of one. */
  static String member(Column column, String text) throws BadRecord {
    if (POSITION.matcher(text).matches() && !column.columnType().contains("'" + text + "'")) {
      throw new BadRecord("is not a member");
    }
    return text;
  }

  private static byte[] bytes(Column column, byte[] bytes) throws BadRecord {
    if (column.dataType().equals("binary") && bytes.length < column.length()) {
      throw new BadRecord("would be padded");
    }
    return bytes;
  }

  /** MySQL's JSON keeps one value per key, and a number as a 64-bit integer or a DOUBLE. */
  private static String json(Object value) throws BadRecord {
    String text = text(value);
    if (value instanceof JsonValue json && json.kind() == Kind.STRING) {
      text = '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
    }
    try (JsonParser parser = JSON.createParser(text)) {
      while (parser.nextToken() != null) {
        if (parser.currentToken().isNumeric()) {
          BigDecimal number = Numbers.parse(parser.getText());
          int bits = number.signum() < 0 ? Long.SIZE - 1 : Long.SIZE;
          if (!parser.isExpectedNumberIntToken() || number.toBigInteger().bitLength() > bits) {
            Numbers.floating(number, false);
          }
        }
      }
    } catch (IOException e) {
      throw new BadRecord("repeats a key, or is not JSON");
    }
    return unicode(text);
  }
}
