package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.state.VersionedFormat;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.InputRow;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.zip.InflaterInputStream;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of a staged batch: its format, its positions, the names of its columns, and its
 * records as {@link PackedColumns}. A message is cut after each comma, which puts the same field of
 * all JSON messages into one column, and does no harm to any other message.
 */
final class BatchCodec {
  private static final int VERSION = 4;
  private static final int MOST_PIECES = 100;

  // The columns of PackedColumns. The values follow these, and the pieces of the message come last.
  private static final int KIND = 0;
  private static final int TOPIC = 1;
  private static final int PARTITION = 2;
  private static final int OFFSET = 3;
  private static final int KEY = 4;
  private static final int PIECES = 5;
  private static final int VALUES = 6;

  private final DataOutputSerializer cell = new DataOutputSerializer(256);
  private final PackedColumns.Writer cells = new PackedColumns.Writer();

  private BatchCodec() {}

  static byte[] encode(SinkBatch batch) {
    Batch records = batch.records();
    ByteArrayOutputStream stored = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(stored)) {
      out.writeInt(VERSION);
      StoredForms.writeOffsets(out, batch.reached());
      out.writeInt(records.columns().size());
      for (String column : records.columns()) {
        out.writeUTF(column);
      }
      out.writeInt(records.rows().size());
      out.writeInt(records.letters().size());
      new BatchCodec().pack(records).writeTo(out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return stored.toByteArray();
  }

  /**
   * @param older reads the formats of earlier releases
   */
  static SinkBatch decode(byte[] bytes, OlderBatches older) {
    try {
      DataInputDeserializer in = new DataInputDeserializer(bytes);
      int version = in.readInt();
      VersionedFormat.requireKnown(version, VERSION);
      TopicPositions reached = version == 1 ? null : StoredForms.readOffsets(in);
      if (version < VERSION) {
        in = version == 1 ? in : new DataInputDeserializer(inflate(bytes, in.getPosition()));
        return new SinkBatch(older.read(version, in), reached);
      }
      List<String> columns = new ArrayList<>();
      for (int count = in.readInt(); count > 0; count--) {
        columns.add(in.readUTF());
      }
      int rows = in.readInt();
      int letters = in.readInt();
      PackedColumns.Reader cells = new PackedColumns.Reader(inflate(bytes, in.getPosition()));
      return new SinkBatch(unpack(cells, columns, rows, letters), reached);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The kind of a row says whether it is a delete, and that of a dead letter is its reason. */
  private PackedColumns.Writer pack(Batch records) throws IOException {
    int firstPiece = VALUES + records.columns().size();
    for (InputRow row : records.rows()) {
      add(KIND, row.delete() ? "delete" : null);
      for (int i = 0; i < row.values().length; i++) {
        add(VALUES + i, row.values()[i]);
      }
      addMessage(row.origin(), firstPiece);
    }
    for (DeadLetter letter : records.letters()) {
      add(KIND, letter.reason());
      addMessage(letter.message(), firstPiece);
    }
    return cells;
  }

  private static Batch unpack(
      PackedColumns.Reader cells, List<String> columns, int rows, int letters) throws IOException {
    Batch records = new Batch(columns, new ArrayList<>(), new ArrayList<>());
    int firstPiece = VALUES + columns.size();
    for (int row = 0; row < rows; row++) {
      @Nullable Object[] values = new Object[columns.size()];
      for (int i = 0; i < values.length; i++) {
        values[i] = next(cells, VALUES + i);
      }
      boolean delete = next(cells, KIND) != null;
      records.rows().add(new InputRow(delete, values, nextMessage(cells, firstPiece)));
    }
    for (int letter = 0; letter < letters; letter++) {
      Message message = Objects.requireNonNull(nextMessage(cells, firstPiece));
      records.letters().add(new DeadLetter(message, String.valueOf(next(cells, KIND))));
    }
    return records;
  }

  private void addMessage(@Nullable Message message, int firstPiece) throws IOException {
    add(TOPIC, message == null ? null : message.topic());
    if (message == null) {
      return;
    }
    add(PARTITION, (long) message.partition());
    add(OFFSET, message.offset());
    add(KEY, message.key());
    byte[] value = message.value();
    int pieces = 0;
    if (value != null) {
      int from = 0;
      for (int i = 0; i < value.length && pieces < MOST_PIECES; i++) {
        if (value[i] == ',') {
          cells.add(firstPiece + pieces++, value, from, i + 1);
          from = i + 1;
        }
      }
      cells.add(firstPiece + pieces++, value, from, value.length);
    }
    add(PIECES, (long) pieces);
  }

  private static @Nullable Message nextMessage(PackedColumns.Reader cells, int firstPiece)
      throws IOException {
    if (!(next(cells, TOPIC) instanceof String topic)) {
      return null;
    }
    long pieces = nextNumber(cells, PIECES);
    ByteArrayOutputStream value = new ByteArrayOutputStream(256);
    for (int i = 0; i < pieces; i++) {
      value.writeBytes(cells.next(firstPiece + i));
    }
    return new Message(
        topic,
        (int) nextNumber(cells, PARTITION),
        nextNumber(cells, OFFSET),
        (byte[]) next(cells, KEY),
        pieces == 0 ? null : value.toByteArray());
  }

  private void add(int column, @Nullable Object value) throws IOException {
    cell.clear();
    StoredValues.write(cell, value);
    cells.add(column, cell.getSharedBuffer(), 0, cell.length());
  }

  private static @Nullable Object next(PackedColumns.Reader cells, int column) throws IOException {
    return StoredValues.read(new DataInputDeserializer(cells.next(column)), false);
  }

  private static long nextNumber(PackedColumns.Reader cells, int column) throws IOException {
    return (Long) Objects.requireNonNull(next(cells, column));
  }

  private static byte[] inflate(byte[] bytes, int from) throws IOException {
    InputStream compressed = new ByteArrayInputStream(bytes, from, bytes.length - from);
    try (InputStream plain = new InflaterInputStream(compressed)) {
      return plain.readAllBytes();
    }
  }
}
