package dev.flinkmysql.join.lookup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import java.time.Duration;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;

class LookupSettingsTest {
  private static LookupSettings parse(Map<String, String> options) {
    return LookupSettings.from(Configuration.fromMap(options));
  }

  @Test
  void nothingIsCachedOrWaitedForByDefault() {
    assertThat(parse(Map.of()))
        .isEqualTo(
            new LookupSettings(
                Duration.ZERO, 100_000, false, Duration.ZERO, Duration.ofMinutes(1)));
  }

  @Test
  void theShorterTimeLimitHolds() {
    LookupSettings settings =
        parse(
            Map.of(
                "lookup.cache", "partial",
                "lookup.partial-cache.expire-after-write", "1 min",
                "lookup.partial-cache.expire-after-access", "5 s"));

    assertThat(settings.cacheFor()).hasSeconds(5);
  }

  @Test
  void settingsSurviveATripThroughAWithClause() {
    var settings =
        new LookupSettings(
            Duration.ofMillis(1_500), 7, true, Duration.ofSeconds(2), Duration.ofSeconds(3));

    assertThat(parse(settings.toOptions().toMap())).isEqualTo(settings);
  }

  @Test
  void aCacheThatWouldNeverSeeAnUpdateIsRefused() {
    assertThatThrownBy(() -> parse(Map.of("lookup.cache", "PARTIAL")))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("lookup.partial-cache.expire-after-write");
    assertThatThrownBy(() -> parse(Map.of("lookup.cache", "FULL"))).isInstanceOf(Refusal.class);
  }
}
