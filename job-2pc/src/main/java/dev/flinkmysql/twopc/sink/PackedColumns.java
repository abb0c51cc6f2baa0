package dev.flinkmysql.twopc.sink;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * Compresses cells of bytes, column by column. A cell mostly begins like the one above it, as ids,
 * times and the names of JSON fields do, so only its rest is kept. This takes a third of the space
 * that compressing whole rows would, and MySQL writes each staged byte to its binary log twice.
 */
final class PackedColumns {
  /** A length of this or more follows in four bytes. */
  private static final int LONG = 255;

  private PackedColumns() {}

  static final class Writer {
    private record Column(
        DataOutputSerializer lengths, DataOutputSerializer rests, DataOutputSerializer above) {}

    private final List<Column> columns = new ArrayList<>();

    void add(int column, byte[] bytes, int from, int to) throws IOException {
      while (columns.size() <= column) {
        columns.add(
            new Column(
                new DataOutputSerializer(LONG),
                new DataOutputSerializer(LONG),
                new DataOutputSerializer(LONG)));
      }
      Column cells = columns.get(column);
      DataOutputSerializer above = cells.above();
      int differs = Arrays.mismatch(above.getSharedBuffer(), 0, above.length(), bytes, from, to);
      int shared = differs < 0 ? above.length() : differs;
      int rest = to - from - shared;
      cells.lengths().writeByte(shared);
      cells.lengths().writeByte(Math.min(rest, LONG));
      if (rest >= LONG) {
        cells.lengths().writeInt(rest);
      }
      cells.rests().write(bytes, from + shared, rest);
      above.clear();
      above.write(bytes, from, Math.min(to - from, LONG));
    }

    void writeTo(OutputStream stored) throws IOException {
      Deflater deflater = new Deflater(4);
      // Short matches are mostly accidents among digits, and cost more than they save.
      deflater.setStrategy(Deflater.FILTERED);
      try (var out =
          new DataOutputStream(new DeflaterOutputStream(stored, deflater, 1 << 16, true))) {
        out.writeInt(columns.size());
        for (Column column : columns) {
          for (DataOutputSerializer part : List.of(column.lengths(), column.rests())) {
            out.writeInt(part.length());
            out.write(part.getSharedBuffer(), 0, part.length());
            // A flush ends a block, so each part gets the code that suits its own bytes.
            out.flush();
          }
        }
      } finally {
        deflater.end();
      }
    }
  }

  static final class Reader {
    private final ByteBuffer[] lengths;
    private final ByteBuffer[] rests;
    private final byte[][] above;

    Reader(byte[] inflated) {
      ByteBuffer in = ByteBuffer.wrap(inflated);
      lengths = new ByteBuffer[in.getInt()];
      rests = new ByteBuffer[lengths.length];
      above = new byte[lengths.length][0];
      for (int i = 0; i < lengths.length; i++) {
        lengths[i] = nextPart(in);
        rests[i] = nextPart(in);
      }
    }

    /** The caller must not change the cell. */
    byte[] next(int column) {
      int shared = Byte.toUnsignedInt(lengths[column].get());
      int rest = Byte.toUnsignedInt(lengths[column].get());
      rest = rest == LONG ? lengths[column].getInt() : rest;
      above[column] = Arrays.copyOf(above[column], shared + rest);
      rests[column].get(above[column], shared, rest);
      return above[column];
    }

    private static ByteBuffer nextPart(ByteBuffer in) {
      int length = in.getInt();
      ByteBuffer part = in.slice(in.position(), length);
      in.position(in.position() + length);
      return part;
    }
  }
}
