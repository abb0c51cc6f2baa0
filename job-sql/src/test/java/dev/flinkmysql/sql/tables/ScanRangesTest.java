package dev.flinkmysql.sql.tables;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import java.util.List;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class ScanRangesTest {
  @Property(seed = "13", tries = 300)
  void cutsAscendWithinAnyBounds(
      @ForAll long a, @ForAll long b, @ForAll @IntRange(min = 1, max = 50) int parts) {
    long lower = Math.min(a, b);
    long upper = Math.max(a, b);

    List<Long> cuts = ScanRanges.cuts(lower, upper, parts);

    assertThat(cuts).isSorted().doesNotHaveDuplicates().allMatch(c -> lower < c && c <= upper);
    assertThat(cuts).hasSizeLessThan(parts);
  }

  @Example
  void partsAreEven() {
    assertThat(ScanRanges.cuts(1, 12, 3)).containsExactly(5L, 9L);
    assertThatThrownBy(() -> ScanRanges.cuts(2, 1, 3)).isInstanceOf(Refusal.class);
  }
}
