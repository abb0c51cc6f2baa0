package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.periodic.keys.Key;
import dev.flinkmysql.periodic.keys.KeyRange;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.function.BiConsumerWithException;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/** The formats of chunks and positions. Savepoints hold positions, so every version must open. */
final class Serializers {
  static final SimpleVersionedSerializer<Chunk> CHUNK =
      new Format<>(
          (chunk, out) -> {
            out.writeLong(chunk.attempt());
            out.writeLong(chunk.number());
            out.writeInt(chunk.table());
            writeKey(chunk.range().after(), out);
            writeKey(chunk.range().upTo(), out);
            out.writeLong(chunk.changedSince());
          },
          in ->
              new Chunk(
                  in.readLong(),
                  in.readLong(),
                  in.readInt(),
                  new KeyRange(readKey(in), readKey(in)),
                  in.readLong()));

  static final SimpleVersionedSerializer<Position> POSITION =
      new Format<>(
          (position, out) -> {
            out.writeUTF(position.submission());
            out.writeLong(position.round());
            out.writeLong(position.roundsDone());
            out.writeLong(position.startedAt());
            out.writeInt(position.table());
            writeKey(position.after(), out);
          },
          in ->
              new Position(
                  in.readUTF(),
                  in.readLong(),
                  in.readLong(),
                  in.readLong(),
                  in.readInt(),
                  readKey(in)));

  private Serializers() {}

  private static void writeKey(@Nullable Key key, DataOutput out) throws IOException {
    byte[][] values = key == null ? new byte[0][] : key.bytes();
    out.writeInt(values.length);
    for (byte[] value : values) {
      out.writeInt(value.length);
      out.write(value);
    }
  }

  private static @Nullable Key readKey(DataInput in) throws IOException {
    byte[][] values = new byte[in.readInt()][];
    for (int i = 0; i < values.length; i++) {
      values[i] = new byte[in.readInt()];
      in.readFully(values[i]);
    }
    return values.length == 0 ? null : Key.of(values);
  }

  private record Format<T>(
      BiConsumerWithException<T, DataOutput, IOException> writer,
      FunctionWithException<DataInput, T, IOException> reader)
      implements SimpleVersionedSerializer<T> {

    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(T value) throws IOException {
      DataOutputSerializer out = new DataOutputSerializer(64);
      writer.accept(value, out);
      return out.getCopyOfBuffer();
    }

    @Override
    public T deserialize(int version, byte[] bytes) throws IOException {
      if (version != getVersion()) {
        throw new IOException("State in format " + version + " needs a newer release of this job");
      }
      return reader.apply(new DataInputDeserializer(bytes));
    }
  }
}
