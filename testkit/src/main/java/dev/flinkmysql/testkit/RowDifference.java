package dev.flinkmysql.testkit;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** How one bag of rows differs from another. Each list has one entry for each wrong copy. */
record RowDifference(List<Row> missing, List<Row> extra, List<Row> duplicated) {
  private static final int ROWS_SHOWN = 10;
  private static final int CHARACTERS_SHOWN = 1_000;

  static RowDifference between(Collection<Row> expected, Collection<Row> actual) {
    Map<Row, Integer> unmatched = new LinkedHashMap<>();
    expected.forEach(row -> unmatched.merge(row, 1, Integer::sum));
    List<Row> extra = new ArrayList<>();
    List<Row> duplicated = new ArrayList<>();
    for (Row row : actual) {
      Integer left = unmatched.get(row);
      if (left == null) {
        extra.add(row);
      } else if (left == 0) {
        duplicated.add(row);
      } else {
        unmatched.put(row, left - 1);
      }
    }
    List<Row> missing = new ArrayList<>();
    unmatched.forEach((row, left) -> missing.addAll(Collections.nCopies(left, row)));
    return new RowDifference(missing, extra, duplicated);
  }

  boolean isEmpty() {
    return missing.isEmpty() && extra.isEmpty() && duplicated.isEmpty();
  }

  @Override
  public String toString() {
    return show("missing", missing) + show("extra", extra) + show("duplicated", duplicated);
  }

  private static String show(String kind, List<Row> rows) {
    return rows.stream()
        .limit(ROWS_SHOWN)
        .map(Row::toString)
        .map(
            row ->
                row.length() > CHARACTERS_SHOWN ? row.substring(0, CHARACTERS_SHOWN) + "..." : row)
        .map(row -> "    " + row + "\n")
        .collect(
            Collectors.joining(
                "",
                "  " + rows.size() + " " + kind + "\n",
                rows.size() > ROWS_SHOWN ? "    ...\n" : ""));
  }
}
