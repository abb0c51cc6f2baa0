package dev.flinkmysql.periodic.rounds;

import java.util.Locale;
import org.apache.flink.annotation.Internal;

/** The user's choice for a target that is not the job's own. */
@Internal
public enum ForeignRows {
  REFUSE,
  OVERWRITE,
  KEEP;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
