package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.state.VersionedFormat;
import dev.flinkmysql.periodic.tables.TablePair;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/** The formats of chunks and positions. Savepoints hold positions, so every version must open. */
final class RoundFormats {
  /** Chunks are only sent to readers. No checkpoint holds one, so this format may change freely. */
  static final SimpleVersionedSerializer<Chunk> CHUNK =
      new VersionedFormat<>(
          2,
          (chunk, out) -> {
            out.writeLong(chunk.attempt());
            out.writeLong(chunk.number());
            writeBytes(chunk.tables().toBytes(), out);
            writeKey(chunk.range().after(), out);
            writeKey(chunk.range().upTo(), out);
            out.writeLong(chunk.changedSince());
          },
          (version, in) ->
              new Chunk(
                  in.readLong(),
                  in.readLong(),
                  TablePair.fromBytes(readBytes(in)),
                  new KeyRange(readKey(in), readKey(in)),
                  in.readLong()));

  /**
   * Formats 1 and 2 have room for a table and a key within the round, and format 2 ends with a hash
   * of the tables. Older versions filled these in. They are written empty, and ignored when read.
   */
  static final SimpleVersionedSerializer<Position> POSITION =
      new VersionedFormat<>(
          2,
          (position, out) -> {
            out.writeUTF(position.submission());
            out.writeLong(position.round());
            out.writeLong(position.roundsDone());
            out.writeLong(position.watermark());
            out.writeInt(0);
            writeKey(null, out);
            out.writeLong(position.attempt());
            out.writeInt(0);
          },
          (version, in) ->
              new Position(
                  in.readUTF(),
                  in.readLong(),
                  in.readLong(),
                  in.readLong(),
                  version < 2 ? 0 : attemptAfterTableAndKey(in)));

  private RoundFormats() {}

  private static long attemptAfterTableAndKey(DataInput in) throws IOException {
    in.readInt();
    readKey(in);
    return in.readLong();
  }

  private static void writeKey(@Nullable Key key, DataOutput out) throws IOException {
    byte[][] values = key == null ? new byte[0][] : key.bytes();
    out.writeInt(values.length);
    for (byte[] value : values) {
      writeBytes(value, out);
    }
  }

  private static @Nullable Key readKey(DataInput in) throws IOException {
    byte[][] values = new byte[in.readInt()][];
    for (int i = 0; i < values.length; i++) {
      values[i] = readBytes(in);
    }
    return values.length == 0 ? null : Key.of(values);
  }

  private static void writeBytes(byte[] bytes, DataOutput out) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static byte[] readBytes(DataInput in) throws IOException {
    byte[] bytes = new byte[in.readInt()];
    in.readFully(bytes);
    return bytes;
  }
}
