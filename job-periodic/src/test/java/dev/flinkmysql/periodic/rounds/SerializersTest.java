package dev.flinkmysql.periodic.rounds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.flinkmysql.periodic.keys.Key;
import dev.flinkmysql.periodic.keys.KeyRange;
import java.io.IOException;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.junit.jupiter.api.Test;

class SerializersTest {
  @Provide
  Arbitrary<Key> keys() {
    Arbitrary<byte[]> value = Arbitraries.bytes().array(byte[].class).ofMaxSize(40);
    return value.array(byte[][].class).ofMinSize(1).ofMaxSize(4).map(Key::of).injectNull(0.2);
  }

  @Property(seed = "1", tries = 200)
  void aChunkSurvives(
      @ForAll long attempt,
      @ForAll long number,
      @ForAll int table,
      @ForAll("keys") Key after,
      @ForAll("keys") Key upTo,
      @ForAll long since)
      throws IOException {
    assertSurvives(
        Serializers.CHUNK, new Chunk(attempt, number, table, new KeyRange(after, upTo), since));
  }

  @Property(seed = "2", tries = 200)
  void aPositionSurvives(
      @ForAll String submission,
      @ForAll long round,
      @ForAll long done,
      @ForAll long startedAt,
      @ForAll int table,
      @ForAll("keys") Key after)
      throws IOException {
    assertSurvives(
        Serializers.POSITION, new Position(submission, round, done, startedAt, table, after));
  }

  @Test
  void aNewerFormatIsRefused() {
    assertThatIOException()
        .isThrownBy(() -> Serializers.POSITION.deserialize(2, new byte[0]))
        .withMessageContaining("newer release");
  }

  private static <T> void assertSurvives(SimpleVersionedSerializer<T> format, T value)
      throws IOException {
    assertThat(format.deserialize(format.getVersion(), format.serialize(value))).isEqualTo(value);
  }
}
