package dev.flinkmysql.periodic.rounds;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import java.util.List;
import java.util.NavigableSet;
import java.util.Random;
import java.util.TreeSet;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class SliceLapTest {
  private static final int KEYS = 400;

  /** Deleted keys count too: the target may still hold them. */
  @Property(seed = "3", tries = 300)
  void noKeyGoesUncheckedForLongerThanPromised(
      @ForAll long seed,
      @ForAll @IntRange(min = 1, max = 12) int rounds,
      @ForAll @IntRange(min = 1, max = 30) int leastRows)
      throws Exception {
    Random random = new Random(seed);
    Table table = new Table();
    table.changeAtRandom(random);
    SliceLap slices = new SliceLap(rounds, leastRows, table.rows.size());

    for (table.round = 1; table.round < 60; table.round++) {
      table.changeAtRandom(random);
      slices.coverNext(table);

      assertThat(IntStream.of(table.lastChecked).min().orElseThrow())
          .isGreaterThan(table.round - rounds);
    }
  }

  @Property(seed = "4", tries = 100)
  void aSteadyTableIsCheckedInEvenSlices(
      @ForAll @IntRange(min = 1, max = KEYS) int rows,
      @ForAll @IntRange(min = 1, max = 12) int rounds)
      throws Exception {
    Table table = new Table();
    IntStream.range(0, rows).forEach(table.rows::add);
    SliceLap slices = new SliceLap(rounds, 1, rows);

    for (table.round = 1; table.round < 40; table.round++) {
      slices.coverNext(table);

      assertThat(table.rows.stream().filter(key -> table.lastChecked[key] == table.round))
          .hasSizeLessThanOrEqualTo(rows / rounds + 1);
    }
  }

  /** Whole numbers below {@link #KEYS} as keys. */
  private static final class Table implements SliceLap.Chunks {
    final NavigableSet<Integer> rows = new TreeSet<>();
    final int[] lastChecked = new int[KEYS];
    int round;

    void changeAtRandom(Random random) {
      int from = random.nextInt(KEYS);
      IntStream.range(from, Math.min(KEYS, from + random.nextInt(KEYS / 2)))
          .forEach(random.nextBoolean() ? rows::add : rows::remove);
    }

    @Override
    public boolean hasRows(KeyRange range) {
      return keysIn(range).anyMatch(rows::contains);
    }

    @Override
    public SliceLap.Covered cover(KeyRange range, long maxRows) {
      long found = 0;
      for (int key : keysIn(range).toArray()) {
        lastChecked[key] = round;
        if (rows.contains(key) && ++found == maxRows) {
          return new SliceLap.Covered(new Key(List.of(Integer.toString(key))), found);
        }
      }
      return new SliceLap.Covered(range.upTo(), found);
    }

    private static IntStream keysIn(KeyRange range) {
      return IntStream.rangeClosed(number(range.after(), -1) + 1, number(range.upTo(), KEYS - 1));
    }

    private static int number(Key key, int ifOpen) {
      return key == null ? ifOpen : Integer.parseInt(key.values().get(0));
    }
  }
}
