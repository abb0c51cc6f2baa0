package dev.flinkmysql.twopc.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.rows.Batch;
import dev.flinkmysql.common.rows.DeadLetter;
import dev.flinkmysql.common.rows.Row;
import java.io.IOException;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

/** What the sink writes to checkpoints, XA ids and the staging table reads back the same. */
class StoredFormsTest {
  private static final Message ORIGIN = new Message("topic", 1, 2, null);

  @Property(seed = "1")
  void committables(
      @ForAll Protocol protocol,
      @ForAll("ids") TransactionId id,
      @ForAll int count,
      @ForAll long rows)
      throws IOException {
    Committable committable = new Committable(protocol, id, count, rows, rows / 3);
    Committable.Serializer serializer = new Committable.Serializer();

    assertThat(serializer.deserialize(serializer.getVersion(), serializer.serialize(committable)))
        .isEqualTo(committable);
  }

  @Property(seed = "2")
  void writerStates(@ForAll long epoch) {
    WriterState.Serializer serializer = new WriterState.Serializer();
    byte[] bytes = serializer.serialize(new WriterState(epoch));

    assertThat(serializer.deserialize(serializer.getVersion(), bytes).newestEpoch())
        .isEqualTo(epoch);
  }

  @Property(seed = "3")
  void anyNameGivesXaIdsAndLockNamesThatFitAndNeedNoEscaping(
      @ForAll String name, @ForAll("ids") TransactionId id) {
    SinkId sink = new SinkId("'" + name.substring(0, Math.min(name.length(), 200)), "shop");

    assertThat(new Branches(sink).xid(id)).matches("'[a-z0-9-]{1,64}','[0-9.]{1,64}'");
    assertThat(NamedLock.forCommitting(sink, id.subtask()).name()).matches("[a-z0-9-]{1,64}");
    assertThat(TransactionId.parse(id.toString())).isEqualTo(id);
  }

  @Property(seed = "4", tries = 300)
  void batches(
      @ForAll("values") Object first,
      @ForAll("values") Object second,
      @ForAll byte[] raw,
      @ForAll String reason) {
    BatchCodec codec = new BatchCodec(List.of("a", "金额"));
    Batch batch = new Batch(10);
    batch.add(new Row(new Object[] {first, second}, new Message("topic", 3, Long.MAX_VALUE, raw)));
    batch.add(new Row(new Object[] {second, first}, ORIGIN));
    batch.add(new DeadLetter(new Message("topic", 0, 0, raw), reason));

    Batch decoded = codec.decode(codec.encode(batch));

    assertThat(decoded.rows()).usingRecursiveComparison().isEqualTo(batch.rows());
    assertThat(decoded.deadLetters()).usingRecursiveComparison().isEqualTo(batch.deadLetters());
  }

  @Test
  void aStagedBatchOutlivesNewAndMovedColumnsButNotRemovedOnes() {
    Batch batch = new Batch(1);
    batch.add(new Row(new Object[] {1L, "x"}, ORIGIN));
    byte[] staged = new BatchCodec(List.of("a", "b")).encode(batch);

    assertThat(new BatchCodec(List.of("B", "c", "a")).decode(staged).rows().get(0).values())
        .containsExactly("x", Row.DEFAULT, 1L);
    assertThatThrownBy(() -> new BatchCodec(List.of("a")).decode(staged))
        .isInstanceOf(Fatal.class)
        .hasMessageContaining("the column b");
  }

  @Test
  void formsOfANewerReleaseAreRefused() {
    assertThatThrownBy(() -> new Committable.Serializer().deserialize(2, new byte[0]))
        .hasMessageContaining("Run the newer release");
    assertThatThrownBy(() -> new WriterState.Serializer().deserialize(2, new byte[8]))
        .hasMessageContaining("Run the newer release");
    assertThatThrownBy(() -> new BatchCodec(List.of()).decode(new byte[] {0, 0, 0, 2}))
        .hasMessageContaining("Run the newer release");
  }

  /** Flink allows 32,768 subtasks. The other bounds are millennia away. */
  @Provide
  Arbitrary<TransactionId> ids() {
    Arbitrary<Long> counts = Arbitraries.longs().between(0, 1_000_000_000_000_000L);
    return Combinators.combine(Arbitraries.integers().between(0, 32_767), counts, counts, counts)
        .as(TransactionId::new);
  }

  @Provide
  Arbitrary<Object> values() {
    return Arbitraries.<Object>oneOf(
            Arbitraries.just(Row.DEFAULT),
            Arbitraries.longs(),
            Arbitraries.doubles(),
            Arbitraries.bigDecimals().ofScale(30),
            Arbitraries.strings().map(text -> text + "😀"),
            Arbitraries.bytes().array(byte[].class))
        .injectNull(0.1);
  }
}
