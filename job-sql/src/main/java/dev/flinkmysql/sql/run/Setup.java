package dev.flinkmysql.sql.run;

import java.util.Map;
import java.util.Set;

/**
 * All that tells one table environment from another.
 *
 * @param settings what the script has SET so far
 * @param widened the statement's targets that are declared with wider decimals for it
 * @param endless whether a source is unbounded
 */
record Setup(
    Map<String, String> settings,
    Set<String> widened,
    boolean batch,
    Recovery recovery,
    boolean endless) {
  Setup {
    settings = Map.copyOf(settings);
    widened = Set.copyOf(widened);
  }

  /** Streaming mode without recovery, in which every declaration is valid. */
  static Setup plain(Map<String, String> settings, Set<String> widened) {
    return new Setup(settings, widened, false, Recovery.NONE, false);
  }

  Setup inBatchMode() {
    return new Setup(settings, widened, true, recovery, endless);
  }

  Setup with(Recovery other) {
    return new Setup(settings, widened, batch, other, endless);
  }

  Setup unbounded() {
    return new Setup(settings, widened, false, recovery, true);
  }
}
