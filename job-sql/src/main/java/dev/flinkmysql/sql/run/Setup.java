package dev.flinkmysql.sql.run;

import java.util.Map;

/**
 * All that tells one table environment from another.
 *
 * @param settings what the script has SET so far
 * @param endless whether a source is unbounded
 */
record Setup(Map<String, String> settings, boolean batch, Recovery recovery, boolean endless) {
  Setup {
    settings = Map.copyOf(settings);
  }
}
