package dev.flinkmysql.common.mysql;

import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The keys above {@code after}, up to and including {@code upTo}. A null end is open. */
@Internal
public record KeyRange(@Nullable Key after, @Nullable Key upTo) {
  public static KeyRange above(@Nullable Key after) {
    return new KeyRange(after, null);
  }
}
