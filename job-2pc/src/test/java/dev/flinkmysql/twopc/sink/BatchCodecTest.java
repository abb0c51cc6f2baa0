package dev.flinkmysql.twopc.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.common.values.Literals;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.DeadLetter;
import dev.flinkmysql.common.write.InputRow;
import dev.flinkmysql.common.write.ValueRule;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.junit.jupiter.api.Test;

/** A staged batch reads back the same, also if an earlier release has written it. */
class BatchCodecTest {
  private static final Message ORIGIN = new Message("topic", 1, 2, null);
  private static final Column AT =
      new Column("at", "timestamp", "timestamp", true, null, null, 0, 0, 0, null, "");
  private static final Table TABLE =
      new Table(new TableName("db", "t"), "InnoDB", List.of(AT), List.of());
  private static final OlderBatches OLDER = new OlderBatches(TABLE, ValueRule.JAVA);

  @Property(seed = "4", tries = 300)
  void batches(
      @ForAll("values") Object first,
      @ForAll("values") Object second,
      @ForAll byte[] raw,
      @ForAll @StringLength(max = 900) @Chars({'a', ','}) String text,
      @ForAll String reason,
      @ForAll boolean fromKafka) {
    byte[] withCommas = text.getBytes(UTF_8);
    List<InputRow> rows =
        List.of(
            new InputRow(
                false,
                new Object[] {first, second},
                new Message("other", 3, Long.MAX_VALUE, raw, raw)),
            new InputRow(true, new Object[] {second, first}, ORIGIN),
            new InputRow(false, new Object[] {first, first}, null),
            new InputRow(
                false, new Object[] {first, text}, new Message("topic", -1, 0, withCommas)),
            new InputRow(
                false, new Object[] {first, text}, new Message("topic", -1, 1, withCommas)));
    List<DeadLetter> letters =
        List.of(new DeadLetter(new Message("topic", 0, 0, raw, null), reason));
    TopicPositions reached = fromKafka ? new TopicPositions("id", Map.of(1, 3L)) : null;
    SinkBatch batch = new SinkBatch(new Batch(List.of("a", "金额"), rows, letters), reached);

    SinkBatch decoded = BatchCodec.decode(BatchCodec.encode(batch), OLDER);

    assertThat(decoded).usingRecursiveComparison().isEqualTo(batch);
  }

  /** Each message holds 37 random bits, and would take 21 bytes if whole ones were compressed. */
  @Test
  void ordinaryJsonTakesLittleMoreThanItsInformation() {
    Random random = new Random(1);
    List<InputRow> rows = new ArrayList<>();
    for (int n = 0; n < 10_000; n++) {
      String json =
          "{\"id\": %s, \"customer\": \"c-%s\", \"amount\": %s, \"at\": \"%s\"}"
              .formatted(
                  n,
                  random.nextInt(100_000),
                  random.nextInt(1_000_000),
                  Instant.ofEpochMilli(n * 37L));
      rows.add(
          new InputRow(false, new Object[0], new Message("orders", 0, n, json.getBytes(UTF_8))));
    }

    assertThat(BatchCodec.encode(new SinkBatch(new Batch(List.of(), rows), null)).length)
        .isLessThan(80_000);
  }

  @Test
  void aTimestampOfFormat1IsInUtcAndALostColumnWithNoValueIsLeftOut()
      throws IOException, BadRecord {
    DataOutputSerializer out = new DataOutputSerializer(64);
    out.writeInt(1);
    out.writeInt(2);
    out.writeUTF("gone");
    out.writeUTF("at");
    out.writeInt(1);
    out.writeByte(1);
    out.writeByte(5);
    out.writeInt(16);
    out.write("2026-01-02 03:04".getBytes(UTF_8));
    out.writeUTF("topic");
    out.writeInt(0);
    out.writeLong(0);
    out.writeByte(0);
    out.writeInt(0);

    Batch batch = BatchCodec.decode(out.getCopyOfBuffer(), OLDER).records();

    assertThat(batch.columns()).containsExactly("at");
    Object value = batch.rows().get(0).values()[0];

    assertThat(value).as("never to be rounded").isInstanceOf(JsonValue.class);
    assertThat(ColumnValues.convert(AT, value))
        .isEqualTo(ColumnValues.convert(AT, Instant.parse("2026-01-02T03:04:00Z")));
  }

  /** The bytes are those that version 1.0.0 stages. */
  @Test
  void format3KnowsWhichColumnsHoldFields() {
    SinkBatch decoded =
        BatchCodec.decode(
            Base64.getDecoder()
                .decode(
                    "AAAAAwEAAmlkAAAAAQAAAAEAAAAAAAAAA3gBY2BgYGJgTctMzUlhYE9JTc7MTcxhZWBg4IGyNSx1jDQZgQIIwAlkMoHUMBoAMQNHcn5uQWlJKnn6QcYysYMINpCJtXAmE8MvkB2sJfkFmckgKSAGASYGBrgaVOUgWSRVIB4uExiYyzMqwRYyAQBZxxwo"),
            OLDER);

    Object[] values = {new JsonValue(JsonValue.Kind.NESTED, "1.25"), new BigDecimal("2.50")};
    assertThat(decoded)
        .usingRecursiveComparison()
        .isEqualTo(
            new SinkBatch(
                new Batch(
                    List.of("field", "computed"),
                    List.of(new InputRow(false, values, ORIGIN), new InputRow(true, values, null)),
                    List.of(new DeadLetter(ORIGIN, "why"))),
                new TopicPositions("id", Map.of(1, 3L))));
  }

  @Test
  void aDamagedBatchIsNotTakenForRows() {
    List<InputRow> rows = List.of(new InputRow(false, new Object[] {1L}, ORIGIN));
    byte[] staged = BatchCodec.encode(new SinkBatch(new Batch(List.of("a"), rows), null));
    staged[staged.length - 8] ^= 1;

    assertThatThrownBy(() -> BatchCodec.decode(staged, OLDER))
        .isInstanceOf(UncheckedIOException.class);
  }

  @Test
  void aBatchOfANewerReleaseIsRefused() {
    assertThatThrownBy(() -> BatchCodec.decode(new byte[] {0, 0, 0, 5}, OLDER))
        .hasMessageContaining("Run the newer release");
  }

  @Provide
  Arbitrary<Object> values() {
    Arbitrary<Instant> instants = Arbitraries.longs().map(nanos -> Instant.ofEpochSecond(0, nanos));
    return Arbitraries.<Object>oneOf(
            Arbitraries.just(Literals.DEFAULT),
            Arbitraries.longs(),
            Arbitraries.doubles(),
            Arbitraries.bigDecimals().ofScale(30),
            Arbitraries.strings().map(text -> text + "😀"),
            Arbitraries.strings().map(text -> text + "😀".charAt(0)),
            Arbitraries.strings().map(text -> new JsonValue(JsonValue.Kind.STRING, text)),
            instants,
            instants.map(time -> LocalDateTime.ofInstant(time, ZoneOffset.UTC)),
            Arbitraries.longs().map(Duration::ofNanos),
            Arbitraries.bytes().array(byte[].class))
        .injectNull(0.1);
  }
}
