package dev.flinkmysql.twopc.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.letters.DeadLetter;
import dev.flinkmysql.common.letters.MessageBatch;
import dev.flinkmysql.common.letters.MessageRow;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.values.Literals;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.junit.jupiter.api.Test;

/** A staged batch reads back the same, also after the table or the release has changed. */
class BatchCodecTest {
  private static final Message ORIGIN = new Message("topic", 1, 2, null);

  @Property(seed = "4", tries = 300)
  void batches(
      @ForAll("values") Object first,
      @ForAll("values") Object second,
      @ForAll byte[] raw,
      @ForAll String reason,
      @ForAll boolean fromKafka) {
    List<Column> columns = List.of(column("a", "int"), column("金额", "text"));
    MessageBatch records = new MessageBatch(10);
    records.add(
        new MessageRow(
            new Object[] {first, second}, new Message("other", 3, Long.MAX_VALUE, raw, raw)));
    records.add(new MessageRow(new Object[] {second, first}, ORIGIN));
    records.add(new MessageRow(new Object[] {first, first}, ORIGIN));
    records.add(new DeadLetter(new Message("topic", 0, 0, raw, null), reason));
    TopicPositions reached = fromKafka ? new TopicPositions("id", Map.of(1, 3L)) : null;
    SinkBatch batch =
        new SinkBatch(
            columns,
            BitSet.valueOf(new long[] {raw.length % 4}),
            records,
            BitSet.valueOf(raw),
            reached);

    SinkBatch decoded = new BatchCodec(columns).decode(BatchCodec.encode(batch));

    assertThat(decoded.records().rows()).usingRecursiveComparison().isEqualTo(records.rows());
    assertThat(decoded.records().deadLetters())
        .usingRecursiveComparison()
        .isEqualTo(records.deadLetters());
    assertThat(decoded.columns()).isEqualTo(columns);
    assertThat(decoded.fields()).isEqualTo(batch.fields());
    assertThat(decoded.deletes()).isEqualTo(batch.deletes());
    assertThat(decoded.reached()).isEqualTo(reached);
  }

  @Test
  void aStagedBatchOutlivesNewAndMovedColumnsButNotRemovedOnes() {
    MessageBatch records = new MessageBatch(1);
    records.add(new MessageRow(new Object[] {1L, "x"}, ORIGIN));
    List<Column> before = List.of(column("a", "int"), column("b", "text"));
    byte[] staged =
        BatchCodec.encode(
            new SinkBatch(before, BitSet.valueOf(new long[] {1}), records, new BitSet(), null));

    SinkBatch decoded =
        new BatchCodec(List.of(column("B", "char"), column("c", "int"), column("a", "int")))
            .decode(staged);

    assertThat(decoded.records().rows().get(0).values()).containsExactly("x", Literals.DEFAULT, 1L);
    assertThat(decoded.columns()).map(Column::dataType).containsExactly("text", "int", "int");
    assertThat(decoded.fields().stream()).containsExactly(2);
    assertThatThrownBy(() -> new BatchCodec(before.subList(0, 1)).decode(staged))
        .isInstanceOf(Fatal.class)
        .hasMessageContaining("the column b");
  }

  @Test
  void aColumnForWhichNoStagedRowHasAValueMayBeLeftOut() {
    MessageBatch records = new MessageBatch(1);
    records.add(new MessageRow(new Object[] {Literals.DEFAULT, 1L}, ORIGIN));
    List<Column> before = List.of(column("my_row_id", "bigint"), column("a", "int"));
    byte[] staged =
        BatchCodec.encode(
            new SinkBatch(before, BitSet.valueOf(new long[] {1}), records, new BitSet(), null));

    SinkBatch decoded = new BatchCodec(before.subList(1, 2)).decode(staged);

    assertThat(decoded.records().rows().get(0).values()).containsExactly(1L);
  }

  @Test
  void aTimestampOfFormat1IsInUtc() throws IOException, BadRecord {
    DataOutputSerializer out = new DataOutputSerializer(64);
    out.writeInt(1);
    out.writeInt(1);
    out.writeUTF("at");
    out.writeInt(1);
    out.writeByte(5);
    out.writeInt(16);
    out.write("2026-01-02 03:04".getBytes(UTF_8));
    out.writeUTF("topic");
    out.writeInt(0);
    out.writeLong(0);
    out.writeByte(0);
    out.writeInt(0);
    Column at = column("at", "timestamp");

    SinkBatch decoded = new BatchCodec(List.of(at)).decode(out.getCopyOfBuffer());

    assertThat(decoded.columns()).as("to be converted again").doesNotContain(at);
    assertThat(decoded.fields().get(0)).as("never to be rounded").isTrue();
    assertThat(ColumnValues.convert(at, decoded.records().rows().get(0).values()[0]))
        .isEqualTo(ColumnValues.convert(at, Instant.parse("2026-01-02T03:04:00Z")));
  }

  @Test
  void aDamagedBatchIsNotTakenForRows() {
    List<Column> columns = List.of(column("a", "int"));
    MessageBatch records = new MessageBatch(1);
    records.add(new MessageRow(new Object[] {1L}, ORIGIN));
    byte[] staged =
        BatchCodec.encode(new SinkBatch(columns, new BitSet(), records, new BitSet(), null));
    staged[staged.length - 8] ^= 1;

    assertThatThrownBy(() -> new BatchCodec(columns).decode(staged))
        .isInstanceOf(UncheckedIOException.class);
  }

  @Test
  void aBatchOfANewerReleaseIsRefused() {
    assertThatThrownBy(() -> new BatchCodec(List.of()).decode(new byte[] {0, 0, 0, 4}))
        .hasMessageContaining("Run the newer release");
  }

  private static Column column(String name, String type) {
    return new Column(name, type, type, true, "utf8mb4", null, 1, 2, 0, "it's", "extra");
  }

  @Provide
  Arbitrary<Object> values() {
    return Arbitraries.<Object>oneOf(
            Arbitraries.just(Literals.DEFAULT),
            Arbitraries.longs(),
            Arbitraries.doubles(),
            Arbitraries.bigDecimals().ofScale(30),
            Arbitraries.strings().map(text -> text + "😀"),
            Arbitraries.bytes().array(byte[].class))
        .injectNull(0.1);
  }
}
