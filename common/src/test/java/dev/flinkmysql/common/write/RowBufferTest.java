package dev.flinkmysql.common.write;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class RowBufferTest {
  /** In the model, as in MySQL, keys that differ only in letter case are one key. */
  @Property(seed = "20", tries = 300)
  void theLastChangesGiveTheSameTableAsAllChanges(@ForAll List<Byte> changes) {
    RowBuffer buffer = new RowBuffer(List.of("k", "v"), List.of("k"), 3, 100);
    List<InputRow> all = new ArrayList<>();
    for (byte change : changes) {
      String key = List.of("a", "A", "b", "c", "d").get(Math.floorMod(change, 5));
      all.add(new InputRow(change % 3 == 0, new Object[] {key, all.size()}, null));
    }
    all.forEach(buffer::add);

    List<Batch> batches = buffer.drain();
    List<InputRow> kept = batches.stream().flatMap(batch -> batch.rows().stream()).toList();

    assertThat(table(kept)).isEqualTo(table(all));
    assertThat(kept).map(row -> row.values()[0]).doesNotHaveDuplicates();
    assertThat(batches).allMatch(batch -> batch.rows().size() <= 3);
    assertThat(buffer.drain()).isEmpty();
  }

  @Test
  void onlyNewKeysFillTheBuffer() {
    RowBuffer buffer = new RowBuffer(List.of("k", "v"), List.of("k"), 3, 100);
    byte[] large = new byte[(int) RowBuffer.HEAP_BYTES / 4];
    for (int i = 0; i < 9; i++) {
      buffer.add(new InputRow(false, new Object[] {new byte[] {1}, large}, null));
    }
    assertThat(buffer.hasRoomFor(large.length)).isTrue();

    // A NULL equals no other key.
    for (int i = 0; i < 3; i++) {
      buffer.add(new InputRow(false, new Object[] {null, large}, null));
    }
    assertThat(buffer.hasRoomFor(large.length)).isFalse();
  }

  @Test
  void manyDeletesOfAWideTableAreHeldUntilTheirKeysComeBack() {
    List<String> columns = IntStream.range(0, 30).mapToObj(i -> "c" + i).toList();
    RowBuffer buffer = new RowBuffer(columns, List.of("c0"), 100, 10_000);
    long deletes = RowBuffer.HEAP_BYTES / 1_000;
    for (long key = 0; key < deletes; key++) {
      buffer.add(new InputRow(true, Arrays.copyOf(new Object[] {key}, 30), null));
      assertThat(buffer.drainExceptRecentDeletes()).isEmpty();
    }
    buffer.add(new InputRow(false, Arrays.copyOf(new Object[] {0L}, 30), null));

    assertThat(
            buffer.drain().stream()
                .flatMap(batch -> batch.rows().stream())
                .filter(InputRow::delete)
                .count())
        .isEqualTo(deletes - 1);
  }

  private static Map<String, Object> table(List<InputRow> changes) {
    Map<String, Object> table = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    changes.forEach(
        c -> table.compute((String) c.values()[0], (k, old) -> c.delete() ? null : c.values()[1]));
    return table;
  }
}
