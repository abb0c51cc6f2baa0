package dev.flinkmysql.twopc.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.letters.DeadLetter;
import dev.flinkmysql.common.letters.MessageBatch;
import dev.flinkmysql.common.letters.MessageRow;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.state.VersionedFormat;
import dev.flinkmysql.common.values.Literals;
import java.io.ByteArrayInputStream;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.zip.Deflater;
import java.util.zip.InflaterInputStream;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of a staged batch. It describes its columns, because the table may be altered
 * before the batch is read: a new column then takes its default, and a changed one is checked
 * again. The rows are compressed, since MySQL writes each staged byte to its redo log, and twice to
 * its binary log.
 *
 * @param columns those that the sink writes now
 */
record BatchCodec(List<Column> columns) {
  private static final int VERSION = 3;
  private static final int CHUNK = 1 << 16;

  private static final byte NULL = 0;
  private static final byte DEFAULT = 1;
  private static final byte LONG = 2;
  private static final byte DOUBLE = 3;
  private static final byte DECIMAL_OF_FORMAT_1 = 4;
  private static final byte TEXT = 5;
  private static final byte BYTES = 6;
  private static final byte DECIMAL = 7;

  static byte[] encode(SinkBatch batch) {
    try {
      DataOutputSerializer out = new DataOutputSerializer(CHUNK);
      out.writeInt(batch.columns().size());
      for (int i = 0; i < batch.columns().size(); i++) {
        writeColumn(out, batch.columns().get(i));
        out.writeBoolean(batch.fields().get(i));
      }
      out.writeInt(batch.records().rows().size());
      Message previous = null;
      for (MessageRow row : batch.records().rows()) {
        for (Object value : row.values()) {
          writeValue(out, value);
        }
        writeMessage(out, row.origin(), previous);
        previous = row.origin();
      }
      out.writeInt(batch.records().deadLetters().size());
      for (DeadLetter letter : batch.records().deadLetters()) {
        writeMessage(out, letter.message(), null);
        out.writeUTF(letter.reason());
      }
      writeValue(out, batch.deletes().toByteArray());
      DataOutputSerializer stored = new DataOutputSerializer(CHUNK);
      stored.writeInt(VERSION);
      Offsets.write(stored, batch.reached());
      deflate(out, stored);
      return stored.getCopyOfBuffer();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  SinkBatch decode(byte[] bytes) {
    try {
      DataInputDeserializer in = new DataInputDeserializer(bytes);
      int version = in.readInt();
      VersionedFormat.requireKnown(version, VERSION);
      TopicPositions reached = null;
      if (version > 1) {
        reached = Offsets.read(in);
        in.setBuffer(inflate(new ByteArrayInputStream(bytes, in.getPosition(), in.available())));
      }
      List<Column> convertedFor = new ArrayList<>(columns);
      BitSet fields = new BitSet();
      int[] positions = new int[in.readInt()];
      String[] names = new String[positions.length];
      for (int i = 0; i < positions.length; i++) {
        Column stored = version == 1 ? undescribed(in.readUTF()) : readColumn(in);
        // Earlier formats do not tell, and their releases rounded no value of a mapping.
        boolean holdsFields = version < 3 || in.readBoolean();
        names[i] = stored.name();
        positions[i] = position(stored.name());
        if (positions[i] >= 0) {
          convertedFor.set(positions[i], stored);
          fields.set(positions[i], holdsFields);
        }
      }
      MessageBatch records = new MessageBatch(Integer.MAX_VALUE);
      Message previous = null;
      for (int rows = in.readInt(); rows > 0; rows--) {
        @Nullable Object[] values = new Object[columns.size()];
        Arrays.fill(values, Literals.DEFAULT);
        for (int i = 0; i < positions.length; i++) {
          Object value = readValue(in);
          if (positions[i] >= 0) {
            values[positions[i]] = version == 1 ? inUtc(positions[i], value) : value;
          } else if (!Literals.DEFAULT.equals(value)) {
            throw new Fatal(
                """
                Staged rows have a value for the column %s, which the sink no longer writes. They stay
                staged. Put the column back, in the table and among the columns to write. Then resume,
                and stop with a savepoint before removing it."""
                    .formatted(names[i]));
          }
        }
        previous = readMessage(version, in, previous);
        records.add(new MessageRow(values, previous));
      }
      for (int letters = in.readInt(); letters > 0; letters--) {
        records.add(new DeadLetter(readMessage(version, in, null), in.readUTF()));
      }
      byte[] deletes = version == 1 ? new byte[0] : (byte[]) readValue(in);
      return new SinkBatch(
          convertedFor, fields, records, BitSet.valueOf(Objects.requireNonNull(deletes)), reached);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void deflate(DataOutputSerializer plain, DataOutput out) throws IOException {
    Deflater deflater = new Deflater(Deflater.BEST_SPEED);
    try {
      deflater.setInput(plain.getSharedBuffer(), 0, plain.length());
      deflater.finish();
      byte[] chunk = new byte[CHUNK];
      while (!deflater.finished()) {
        out.write(chunk, 0, deflater.deflate(chunk));
      }
    } finally {
      deflater.end();
    }
  }

  private static byte[] inflate(InputStream compressed) throws IOException {
    try (InputStream plain = new InflaterInputStream(compressed)) {
      return plain.readAllBytes();
    }
  }

  /** Format 1 kept only a column's name. This equals no real one, so its values are checked. */
  private static Column undescribed(String name) {
    return new Column(name, "", "", true, null, null, 0, 0, 0, null, "");
  }

  /** Format 1 wrote TIMESTAMPs for a session in UTC, and so without an offset. */
  private @Nullable Object inUtc(int position, @Nullable Object value) {
    boolean isTimestamp = columns.get(position).dataType().equals("timestamp");
    return isTimestamp && value instanceof String text ? text + "Z" : value;
  }

  /** Returns -1 for a column that the sink no longer writes. */
  private int position(String column) {
    return IntStream.range(0, columns.size())
        .filter(i -> columns.get(i).name().equalsIgnoreCase(column))
        .findFirst()
        .orElse(-1);
  }

  private static void writeColumn(DataOutput out, Column column) throws IOException {
    out.writeUTF(column.name());
    out.writeUTF(column.dataType());
    writeValue(out, column.columnType());
    out.writeBoolean(column.nullable());
    writeValue(out, column.charset());
    writeValue(out, column.collation());
    out.writeLong(column.length());
    out.writeInt(column.precision());
    out.writeInt(column.scale());
    writeValue(out, column.defaultValue());
    out.writeUTF(column.extra());
  }

  private static Column readColumn(DataInput in) throws IOException {
    return new Column(
        in.readUTF(),
        in.readUTF(),
        String.valueOf(readValue(in)),
        in.readBoolean(),
        (String) readValue(in),
        (String) readValue(in),
        in.readLong(),
        in.readInt(),
        in.readInt(),
        (String) readValue(in),
        in.readUTF());
  }

  /** The topic is left out where it is that of the message before. */
  private static void writeMessage(DataOutput out, Message message, @Nullable Message previous)
      throws IOException {
    boolean sameTopic = previous != null && previous.topic().equals(message.topic());
    writeValue(out, sameTopic ? null : message.topic());
    out.writeInt(message.partition());
    out.writeLong(message.offset());
    writeValue(out, message.key());
    writeValue(out, message.value());
  }

  private static Message readMessage(int version, DataInput in, @Nullable Message previous)
      throws IOException {
    String topic = version == 1 ? in.readUTF() : (String) readValue(in);
    return new Message(
        topic == null ? Objects.requireNonNull(previous).topic() : topic,
        in.readInt(),
        in.readLong(),
        version == 1 ? null : (byte[]) readValue(in),
        (byte[]) readValue(in));
  }

  private static void writeValue(DataOutput out, @Nullable Object value) throws IOException {
    if (value == null || Literals.DEFAULT.equals(value)) {
      out.writeByte(value == null ? NULL : DEFAULT);
    } else if (value instanceof Long || value instanceof Integer) {
      out.writeByte(LONG);
      out.writeLong(((Number) value).longValue());
    } else if (value instanceof Double number) {
      out.writeByte(DOUBLE);
      out.writeDouble(number);
    } else if (value instanceof BigDecimal number) {
      out.writeByte(DECIMAL);
      out.writeInt(number.scale());
      writeValue(out, number.unscaledValue().toByteArray());
    } else {
      byte[] bytes = value instanceof String text ? text.getBytes(UTF_8) : (byte[]) value;
      out.writeByte(value instanceof String ? TEXT : BYTES);
      out.writeInt(bytes.length);
      out.write(bytes);
    }
  }

  private static @Nullable Object readValue(DataInput in) throws IOException {
    byte type = in.readByte();
    return switch (type) {
      case NULL -> null;
      case DEFAULT -> Literals.DEFAULT;
      case LONG -> in.readLong();
      case DOUBLE -> in.readDouble();
      case DECIMAL_OF_FORMAT_1 -> new BigDecimal(in.readUTF());
      case DECIMAL -> {
        int scale = in.readInt();
        yield new BigDecimal(new BigInteger((byte[]) readValue(in)), scale);
      }
      case TEXT, BYTES -> {
        byte[] bytes = new byte[in.readInt()];
        in.readFully(bytes);
        yield type == TEXT ? new String(bytes, UTF_8) : bytes;
      }
      default -> throw new IOException("A staged batch is damaged: value type " + type);
    };
  }
}
