package dev.flinkmysql.join.lookup;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class AnswerCacheTest {
  private static AnswerCache<String, Integer> cache(long rows, boolean misses) {
    return new AnswerCache<>(
        new LookupSettings(Duration.ofNanos(100), rows, misses, Duration.ZERO, Duration.ZERO));
  }

  @Test
  void hitsDoNotProlongAnAnswer() {
    var cache = cache(10, false);
    cache.put("a", List.of(1), 0);

    for (int now = 0; now < 100; now++) {
      assertThat(cache.get("a", now)).containsExactly(1);
    }
    assertThat(cache.get("a", 100)).isNull();
  }

  @Test
  void missesAreKeptOnlyOnRequest() {
    var usual = cache(10, false);
    var withMisses = cache(10, true);
    usual.put("a", List.of(), 0);
    withMisses.put("a", List.of(), 0);

    assertThat(usual.get("a", 1)).isNull();
    assertThat(withMisses.get("a", 1)).isEmpty();
  }

  @Test
  void theLimitCountsRowsAndDropsTheLeastRecentlyUsed() {
    var cache = cache(4, false);
    cache.put("a", List.of(1, 2), 0);
    cache.put("a", List.of(1, 2), 0);
    cache.put("b", List.of(3, 4), 0);
    assertThat(cache.get("a", 1)).isNotNull();
    cache.put("c", List.of(5), 0);

    assertThat(cache.get("a", 1)).containsExactly(1, 2);
    assertThat(cache.get("b", 1)).isNull();
    assertThat(cache.get("c", 1)).containsExactly(5);
  }
}
