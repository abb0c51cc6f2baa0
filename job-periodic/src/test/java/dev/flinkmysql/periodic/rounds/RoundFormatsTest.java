package dev.flinkmysql.periodic.rounds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.tables.SourceTable;
import dev.flinkmysql.periodic.tables.TablePair;
import java.io.IOException;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.junit.jupiter.api.Test;

class RoundFormatsTest {
  private static final Table TABLE =
      new Table(new TableName("shop", "user"), "InnoDB", List.of(), List.of());
  private static final TablePair TABLES = new TablePair(SourceTable.all(TABLE), TABLE, List.of());

  @Provide
  Arbitrary<Key> keys() {
    Arbitrary<byte[]> value = Arbitraries.bytes().array(byte[].class).ofMaxSize(40);
    return value.array(byte[][].class).ofMinSize(1).ofMaxSize(4).map(Key::of).injectNull(0.2);
  }

  @Property(seed = "1", tries = 200)
  void aChunkSurvives(
      @ForAll long attempt,
      @ForAll long number,
      @ForAll("keys") Key after,
      @ForAll("keys") Key upTo,
      @ForAll long since)
      throws IOException {
    assertSurvives(
        RoundFormats.CHUNK, new Chunk(attempt, number, TABLES, new KeyRange(after, upTo), since));
  }

  @Property(seed = "2", tries = 200)
  void aPositionSurvives(
      @ForAll String submission,
      @ForAll long round,
      @ForAll long done,
      @ForAll long watermark,
      @ForAll long attempt)
      throws IOException {
    assertSurvives(
        RoundFormats.POSITION, new Position(submission, round, done, watermark, attempt));
  }

  @Test
  void aPositionInTheMiddleOfATableKeepsItsRoundAndAttempt() throws IOException {
    DataOutputSerializer out = new DataOutputSerializer(64);
    out.writeUTF("earlier");
    out.writeLong(7); // The round.
    out.writeLong(6); // The rounds that are done.
    out.writeLong(1_700_000_000); // The round's start.
    out.writeInt(3); // The table.
    out.writeInt(1); // A key of one column, whose value has two bytes.
    out.writeInt(2);
    out.write(new byte[] {4, 2});
    out.writeLong(99); // The attempt.
    out.writeInt(12_345); // The hash of the tables.

    assertThat(RoundFormats.POSITION.deserialize(2, out.getCopyOfBuffer()).restoredBy("now"))
        .isEqualTo(new Position("now", 7, 0, 0, 99));
  }

  @Test
  void aNewerFormatIsRefused() {
    assertThatThrownBy(() -> RoundFormats.POSITION.deserialize(3, new byte[0]))
        .hasMessageContaining("newer release");
  }

  private static <T> void assertSurvives(SimpleVersionedSerializer<T> format, T value)
      throws IOException {
    assertThat(format.deserialize(format.getVersion(), format.serialize(value))).isEqualTo(value);
  }
}
