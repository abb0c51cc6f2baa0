package dev.flinkmysql.twopc.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.values.Literals;
import java.io.DataOutput;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.jspecify.annotations.Nullable;

/** The stored form of one unconverted value: a byte that gives its type, and then its content. */
final class StoredValues {
  private static final byte NULL = 0;
  private static final byte DEFAULT = 1;
  private static final byte LONG = 2;
  private static final byte DOUBLE = 3;
  private static final byte DECIMAL_OF_FORMAT_1 = 4;
  private static final byte TEXT = 5;
  private static final byte BYTES = 6;
  private static final byte DECIMAL = 7;
  private static final byte INSTANT = 8;
  private static final byte DATE_TIME = 9;
  private static final byte DURATION = 10;
  private static final byte JSON = 11;

  /** Text with half of a surrogate pair, which UTF-8 would turn into a question mark. */
  private static final byte CHARS = 12;

  private StoredValues() {}

  /** Text and bytes come last and have no length of their own, since their cell has one. */
  @SuppressWarnings({"JavaLocalDateTimeGetNano", "JavaDurationGetSecondsToToSeconds"})
  static void write(DataOutput out, @Nullable Object value) throws IOException {
    if (value == null || Literals.DEFAULT.equals(value)) {
      out.writeByte(value == null ? NULL : DEFAULT);
    } else if (value instanceof Long number) {
      out.writeByte(LONG);
      out.writeLong(number);
    } else if (value instanceof String text) {
      writeText(out, text);
    } else if (value instanceof Double number) {
      out.writeByte(DOUBLE);
      out.writeDouble(number);
    } else if (value instanceof BigDecimal number) {
      out.writeByte(DECIMAL);
      out.writeInt(number.scale());
      write(out, number.unscaledValue().toByteArray());
    } else if (value instanceof Instant time) {
      writeTime(out, INSTANT, time.getEpochSecond(), time.getNano());
    } else if (value instanceof LocalDateTime time) {
      writeTime(out, DATE_TIME, time.toEpochSecond(ZoneOffset.UTC), time.getNano());
    } else if (value instanceof Duration time) {
      writeTime(out, DURATION, time.getSeconds(), time.getNano());
    } else if (value instanceof JsonValue field) {
      out.writeByte(JSON);
      out.writeUTF(field.kind().name());
      writeText(out, field.text());
    } else {
      out.writeByte(BYTES);
      out.write((byte[]) value);
    }
  }

  /**
   * @param withLengths whether text and bytes begin with their length, as in formats 1 to 3
   */
  static @Nullable Object read(DataInputDeserializer in, boolean withLengths) throws IOException {
    byte type = in.readByte();
    return switch (type) {
      case NULL -> null;
      case DEFAULT -> Literals.DEFAULT;
      case LONG -> in.readLong();
      case DOUBLE -> in.readDouble();
      case DECIMAL_OF_FORMAT_1 -> new BigDecimal(in.readUTF());
      case DECIMAL -> {
        int scale = in.readInt();
        yield new BigDecimal(new BigInteger((byte[]) read(in, withLengths)), scale);
      }
      case INSTANT -> Instant.ofEpochSecond(in.readLong(), in.readInt());
      case DATE_TIME -> LocalDateTime.ofEpochSecond(in.readLong(), in.readInt(), ZoneOffset.UTC);
      case DURATION -> Duration.ofSeconds(in.readLong(), in.readInt());
      case JSON ->
          new JsonValue(
              JsonValue.Kind.valueOf(in.readUTF()), String.valueOf(read(in, withLengths)));
      case TEXT, BYTES, CHARS -> {
        byte[] bytes = new byte[withLengths ? in.readInt() : in.available()];
        in.readFully(bytes);
        yield switch (type) {
          case TEXT -> new String(bytes, UTF_8);
          case CHARS -> ByteBuffer.wrap(bytes).asCharBuffer().toString();
          default -> bytes;
        };
      }
      default -> throw new IOException("A staged batch is damaged: value type " + type);
    };
  }

  private static void writeText(DataOutput out, String text) throws IOException {
    try {
      byte[] bytes = ColumnValues.unicode(text).getBytes(UTF_8);
      out.writeByte(TEXT);
      out.write(bytes);
    } catch (BadRecord notUnicode) {
      out.writeByte(CHARS);
      out.writeChars(text);
    }
  }

  private static void writeTime(DataOutput out, byte type, long seconds, int nanos)
      throws IOException {
    out.writeByte(type);
    out.writeLong(seconds);
    out.writeInt(nanos);
  }
}
