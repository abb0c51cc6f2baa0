package dev.flinkmysql.twopc.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.kafka.TopicPositions;
import dev.flinkmysql.common.state.VersionedFormat;
import dev.flinkmysql.twopc.bookkeeping.SinkId;
import dev.flinkmysql.twopc.bookkeeping.TransactionId;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

/** What the sink writes to checkpoints and XA ids reads back the same. */
class StoredFormsTest {
  @Property(seed = "1")
  void committables(
      @ForAll Protocol.Kind protocol,
      @ForAll("ids") TransactionId id,
      @ForAll("ids") TransactionId other,
      @ForAll int count,
      @ForAll long rows)
      throws IOException {
    Committable committable =
        new Committable(
            protocol,
            id,
            count,
            new RowCounts(rows, rows / 3),
            List.of(other, id),
            List.of(other),
            count % 2 == 0 ? null : new TopicPositions("id", Map.of(count, rows)));

    assertThat(copy(StoredForms.COMMITTABLE, committable)).isEqualTo(committable);
  }

  @Property(seed = "2")
  void writerStates(@ForAll long epoch, @ForAll("ids") TransactionId id) throws IOException {
    WriterState state = new WriterState(epoch, List.of(id), false);

    assertThat(copy(StoredForms.WRITER_STATE, state)).isEqualTo(state);
  }

  @Property(seed = "3")
  void anyNameGivesXaIdsAndLockNamesThatFitAndNeedNoEscaping(
      @ForAll String name, @ForAll("ids") TransactionId id) {
    SinkId sink = new SinkId("'" + name.substring(0, Math.min(name.length(), 200)), "shop");

    assertThat(new XaBranches(sink).xid(id)).matches("'[a-z0-9-]{1,64}','[0-9.]{1,64}'");
    assertThat(sink.committingLock(id.subtask()).name()).matches("[a-z0-9-]{1,64}");
    assertThat(TransactionId.parse(id.toString())).isEqualTo(id);
  }

  @Test
  void formsOfANewerReleaseAreRefused() {
    assertThatThrownBy(() -> StoredForms.COMMITTABLE.deserialize(3, new byte[0]))
        .hasMessageContaining("Run the newer release");
    assertThatThrownBy(() -> StoredForms.WRITER_STATE.deserialize(3, new byte[8]))
        .hasMessageContaining("Run the newer release");
  }

  private static <T> T copy(VersionedFormat<T> format, T value) throws IOException {
    return format.deserialize(format.getVersion(), format.serialize(value));
  }

  /** Flink allows 32,768 subtasks. The other bounds are millennia away. */
  @Provide
  Arbitrary<TransactionId> ids() {
    Arbitrary<Long> counts = Arbitraries.longs().between(0, 1_000_000_000_000_000L);
    return Combinators.combine(Arbitraries.integers().between(0, 32_767), counts, counts, counts)
        .as(TransactionId::new);
  }
}
