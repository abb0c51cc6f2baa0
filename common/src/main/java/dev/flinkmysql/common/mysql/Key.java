package dev.flinkmysql.common.mysql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Arrays;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * One row's key. Two keys are equal only byte for byte, so {@code a} is not {@code A}.
 *
 * @param values each column's bytes, one to a char
 */
@Internal
public record Key(List<String> values) {
  public static Key of(byte[][] values) {
    return new Key(Arrays.stream(values).map(value -> new String(value, ISO_8859_1)).toList());
  }

  public byte[][] bytes() {
    return values.stream().map(value -> value.getBytes(ISO_8859_1)).toArray(byte[][]::new);
  }
}
