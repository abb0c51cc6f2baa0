package dev.flinkmysql.testkit;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A row, with each value as MySQL prints it. NULL is {@code null}, and binary values are written
 * {@code 0xCAFE}.
 */
public record Row(List<@Nullable String> values) {
  /** An expected row. Values are compared as text, so {@code 1} equals {@code "1"}. */
  public static Row row(@Nullable Object... values) {
    List<@Nullable String> texts = new ArrayList<>();
    for (Object value : values) {
      texts.add(value == null ? null : text(value));
    }
    return new Row(Collections.unmodifiableList(texts));
  }

  private static String text(Object value) {
    if (value instanceof byte[] bytes) {
      return "0x" + HexFormat.of().withUpperCase().formatHex(bytes);
    }
    return value instanceof BigDecimal number ? number.toPlainString() : value.toString();
  }

  /** The value in a column, counted from 0. */
  public @Nullable String get(int column) {
    return values.get(column);
  }

  @Override
  public String toString() {
    return values.stream()
        .map(value -> value == null ? "NULL" : "'" + value + "'")
        .collect(Collectors.joining(", ", "(", ")"));
  }
}
