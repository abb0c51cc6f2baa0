package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class RowDifferenceTest {
  @Property(seed = "1", tries = 300)
  void applyingTheDifferenceGivesTheExpectedRows(
      @ForAll @Size(max = 12) List<@IntRange(max = 5) Integer> expected,
      @ForAll @Size(max = 12) List<@IntRange(max = 5) Integer> actual) {
    RowDifference difference = RowDifference.between(rows(expected), rows(actual));

    List<Row> repaired = new ArrayList<>(rows(actual));
    difference.extra().forEach(repaired::remove);
    difference.duplicated().forEach(repaired::remove);
    repaired.addAll(difference.missing());
    assertThat(repaired).containsExactlyInAnyOrderElementsOf(rows(expected));
    assertThat(difference.extra()).noneMatch(rows(expected)::contains);
    assertThat(difference.duplicated()).allMatch(rows(expected)::contains);
    assertThat(difference.isEmpty())
        .isEqualTo(expected.stream().sorted().toList().equals(actual.stream().sorted().toList()));
  }

  private static List<Row> rows(List<Integer> values) {
    return values.stream().map(value -> Row.row(value)).toList();
  }
}
