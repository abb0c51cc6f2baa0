package dev.flinkmysql.sql.run;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;

/**
 * The settings and the mode of one TableEnvironment. Statements with equal setups share one.
 *
 * @param settings what the script has SET so far
 * @param widened the statement's targets that are declared with wider decimals for it
 * @param endless whether a source is unbounded
 */
record Setup(
    Map<String, String> settings,
    Set<String> widened,
    boolean batch,
    OnFailure onFailure,
    boolean endless) {
  Setup {
    settings = Map.copyOf(settings);
    widened = Set.copyOf(widened);
  }

  /** Streaming mode without restarts, in which every declaration is valid. */
  static Setup plain(Map<String, String> settings, Set<String> widened) {
    return new Setup(settings, widened, false, OnFailure.FAIL, false);
  }

  Setup inBatchMode() {
    return new Setup(settings, widened, true, onFailure, endless);
  }

  Setup with(OnFailure other) {
    return new Setup(settings, widened, batch, other, endless);
  }

  Setup with(ConfigOption<Boolean> flag) {
    Map<String, String> more = new HashMap<>(settings);
    more.put(flag.key(), "true");
    return new Setup(more, widened, batch, onFailure, endless);
  }

  Setup unbounded() {
    return new Setup(settings, widened, false, onFailure, true);
  }
}
