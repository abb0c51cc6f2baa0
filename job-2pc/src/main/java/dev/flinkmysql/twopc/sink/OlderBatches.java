package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.ValueRule;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.jspecify.annotations.Nullable;

/**
 * Reads staged batches of formats 1 to 3. Their values are converted already, and converting them
 * again changes nothing unless their column was altered.
 *
 * @param table the definition that holds in this transaction
 */
record OlderBatches(Table table, ValueRule rule) {

  Batch read(int version, DataInputDeserializer in) throws IOException {
    List<String> names = new ArrayList<>();
    BitSet fields = new BitSet();
    for (int count = in.readInt(); names.size() < count; ) {
      names.add(in.readUTF());
      if (version > 1) {
        skipDefinition(in);
      }
      // Formats 1 and 2 do not tell, and their releases rounded no value of a mapping.
      fields.set(names.size() - 1, (version < 3 || in.readBoolean()) && rule == ValueRule.JAVA);
    }
    List<InputRow> rows = new ArrayList<>();
    Message message = null;
    for (int count = in.readInt(); count > 0; count--) {
      @Nullable Object[] values = new Object[names.size()];
      for (int i = 0; i < values.length; i++) {
        Object value = version == 1 ? inUtc(names.get(i), value(in)) : value(in);
        values[i] = fields.get(i) ? asField(value) : value;
      }
      message = message(version, in, message);
      // These formats invented a place for a row that came from no message.
      rows.add(new InputRow(false, values, message.topic().startsWith("(epoch ") ? null : message));
    }
    List<DeadLetter> letters = new ArrayList<>();
    for (int count = in.readInt(); count > 0; count--) {
      letters.add(new DeadLetter(message(version, in, null), in.readUTF()));
    }
    if (version > 1) {
      BitSet.valueOf((byte[]) Objects.requireNonNull(value(in))).stream()
          .forEach(i -> rows.set(i, new InputRow(true, rows.get(i).values(), null)));
    }
    return withoutUnusedColumns(new Batch(names, rows, letters));
  }

  /** A column that the table has lost is not waited for if no row has a value for it. */
  private Batch withoutUnusedColumns(Batch batch) {
    List<Integer> used =
        IntStream.range(0, batch.columns().size())
            .filter(
                i ->
                    table.column(batch.columns().get(i)).isPresent()
                        || batch.rows().stream()
                            .anyMatch(row -> !Literals.DEFAULT.equals(row.values()[i])))
            .boxed()
            .toList();
    batch
        .rows()
        .replaceAll(
            row ->
                new InputRow(
                    row.delete(), used.stream().map(i -> row.values()[i]).toArray(), row.origin()));
    return new Batch(
        used.stream().map(batch.columns()::get).toList(), batch.rows(), batch.letters());
  }

  /**
   * As a message's field, a value is not rounded if its column has been narrowed. A Double stays as
   * it is, because its digits are no longer those that the message had.
   */
  private static @Nullable Object asField(@Nullable Object value) {
    return value instanceof String || value instanceof Long || value instanceof BigDecimal
        ? new JsonValue(
            JsonValue.Kind.NESTED,
            value instanceof BigDecimal number ? number.toPlainString() : value.toString())
        : value;
  }

  /** Format 1 wrote TIMESTAMPs for a session in UTC, and so without an offset. */
  private @Nullable Object inUtc(String column, @Nullable Object value) {
    String type = table.column(column).map(Column::dataType).orElse("");
    return type.equals("timestamp") && value instanceof String text ? text + "Z" : value;
  }

  /** The definition that a column's values were converted for: the components of a Column. */
  private static void skipDefinition(DataInputDeserializer in) throws IOException {
    in.readUTF();
    value(in);
    in.readBoolean();
    value(in);
    value(in);
    in.skipBytesToRead(Long.BYTES + 2 * Integer.BYTES);
    value(in);
    in.readUTF();
  }

  /** The topic is left out where it is that of the message before. */
  private static Message message(int version, DataInputDeserializer in, @Nullable Message previous)
      throws IOException {
    String topic = version == 1 ? in.readUTF() : (String) value(in);
    return new Message(
        topic == null ? Objects.requireNonNull(previous).topic() : topic,
        in.readInt(),
        in.readLong(),
        version == 1 ? null : (byte[]) value(in),
        (byte[]) value(in));
  }

  private static @Nullable Object value(DataInputDeserializer in) throws IOException {
    return StoredValues.read(in, true);
  }
}
