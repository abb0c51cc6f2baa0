package dev.flinkmysql.twopc.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.rows.Batch;
import dev.flinkmysql.common.rows.DeadLetter;
import dev.flinkmysql.common.rows.Row;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of a staged batch. It names its columns, because the table may be altered before
 * the batch is read: a new column then takes its default.
 */
record BatchCodec(List<String> columns) {
  private static final int VERSION = 1;

  private static final byte NULL = 0;
  private static final byte DEFAULT = 1;
  private static final byte LONG = 2;
  private static final byte DOUBLE = 3;
  private static final byte DECIMAL = 4;
  private static final byte TEXT = 5;
  private static final byte BYTES = 6;

  byte[] encode(Batch batch) {
    try {
      DataOutputSerializer out = new DataOutputSerializer(1 << 16);
      out.writeInt(VERSION);
      out.writeInt(columns.size());
      for (String column : columns) {
        out.writeUTF(column);
      }
      out.writeInt(batch.rows().size());
      for (Row row : batch.rows()) {
        for (Object value : row.values()) {
          writeValue(out, value);
        }
        writeMessage(out, row.origin());
      }
      out.writeInt(batch.deadLetters().size());
      for (DeadLetter letter : batch.deadLetters()) {
        writeMessage(out, letter.message());
        out.writeUTF(letter.reason());
      }
      return out.getCopyOfBuffer();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Batch decode(byte[] bytes) {
    try {
      DataInput in = new DataInputDeserializer(bytes);
      Failures.requireVersion(in.readInt(), VERSION);
      int[] positions = new int[in.readInt()];
      for (int i = 0; i < positions.length; i++) {
        positions[i] = position(in.readUTF());
      }
      Batch batch = new Batch(Integer.MAX_VALUE);
      for (int rows = in.readInt(); rows > 0; rows--) {
        @Nullable Object[] values = new Object[columns.size()];
        Arrays.fill(values, Row.DEFAULT);
        for (int position : positions) {
          values[position] = readValue(in);
        }
        batch.add(new Row(values, readMessage(in)));
      }
      for (int letters = in.readInt(); letters > 0; letters--) {
        batch.add(new DeadLetter(readMessage(in), in.readUTF()));
      }
      return batch;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private int position(String column) {
    return IntStream.range(0, columns.size())
        .filter(i -> columns.get(i).equalsIgnoreCase(column))
        .findFirst()
        .orElseThrow(() -> Failures.columnGone(column));
  }

  private static void writeMessage(DataOutput out, Message message) throws IOException {
    out.writeUTF(message.topic());
    out.writeInt(message.partition());
    out.writeLong(message.offset());
    writeValue(out, message.value());
  }

  private static Message readMessage(DataInput in) throws IOException {
    return new Message(in.readUTF(), in.readInt(), in.readLong(), (byte[]) readValue(in));
  }

  private static void writeValue(DataOutput out, @Nullable Object value) throws IOException {
    if (value == null || Row.DEFAULT.equals(value)) {
      out.writeByte(value == null ? NULL : DEFAULT);
    } else if (value instanceof Long number) {
      out.writeByte(LONG);
      out.writeLong(number);
    } else if (value instanceof Double number) {
      out.writeByte(DOUBLE);
      out.writeDouble(number);
    } else if (value instanceof BigDecimal number) {
      out.writeByte(DECIMAL);
      out.writeUTF(number.toString());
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
      case DEFAULT -> Row.DEFAULT;
      case LONG -> in.readLong();
      case DOUBLE -> in.readDouble();
      case DECIMAL -> new BigDecimal(in.readUTF());
      case TEXT, BYTES -> {
        byte[] bytes = new byte[in.readInt()];
        in.readFully(bytes);
        yield type == TEXT ? new String(bytes, UTF_8) : bytes;
      }
      default -> throw new IOException("A staged batch is damaged: value type " + type);
    };
  }
}
