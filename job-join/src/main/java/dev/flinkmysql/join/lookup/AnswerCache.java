package dev.flinkmysql.join.lookup;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Recent answers. An answer's age counts from when it was asked for, so neither a slow query nor
 * constant hits let it grow older than the limit. Times are those of {@link System#nanoTime}.
 */
final class AnswerCache<K, V> {
  private record Answer<V>(List<V> rows, long askedAt) {
    int weight() {
      return Math.max(1, rows.size());
    }
  }

  private final LookupSettings settings;
  private final long maxAge;
  private final Map<K, Answer<V>> leastRecentFirst = new LinkedHashMap<>(16, 0.75f, true);
  private long weight;

  AnswerCache(LookupSettings settings) {
    this.settings = settings;
    this.maxAge = TimeUnit.NANOSECONDS.convert(settings.cacheFor());
  }

  synchronized @Nullable List<V> get(K key, long now) {
    Answer<V> answer = leastRecentFirst.get(key);
    return answer == null || now - answer.askedAt() >= maxAge ? null : answer.rows();
  }

  synchronized void put(K key, List<V> rows, long askedAt) {
    if (rows.isEmpty() && !settings.cacheMisses()) {
      return;
    }
    Answer<V> answer = new Answer<>(rows, askedAt);
    Answer<V> replaced = leastRecentFirst.put(key, answer);
    weight += answer.weight() - (replaced == null ? 0 : replaced.weight());
    Iterator<Answer<V>> victims = leastRecentFirst.values().iterator();
    while (weight > settings.cacheRows()) {
      weight -= victims.next().weight();
      victims.remove();
    }
  }
}
