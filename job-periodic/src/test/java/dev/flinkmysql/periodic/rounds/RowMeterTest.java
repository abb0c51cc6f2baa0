package dev.flinkmysql.periodic.rounds;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class RowMeterTest {
  private static final Duration TEN_SECONDS = Duration.ofSeconds(10);

  @Test
  void theTimeLeftFollowsFromTheRateSoFar() {
    assertThat(RowMeter.line(50_000, 1_550_000, TEN_SECONDS))
        .isEqualTo("50,000 of about 1,550,000 rows done, 5,000 rows/s, 5 min left");
  }

  @Test
  void anEstimateThatWasTooLowGivesNoTimeLeft() {
    assertThat(RowMeter.line(500, 400, TEN_SECONDS)).endsWith("time left unknown");
  }
}
