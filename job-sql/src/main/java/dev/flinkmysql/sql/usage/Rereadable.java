package dev.flinkmysql.sql.usage;

import dev.flinkmysql.common.state.CatchUp;
import org.apache.flink.annotation.Internal;

/** A source of a stream that a rebuild can read again. */
@Internal
public interface Rereadable {
  /**
   * Refuses if the start of the input is gone. Otherwise the source will {@link CatchUp}.
   *
   * @param usesWatermarks whether results wait for the source's watermark
   */
  void prepareRebuild(boolean usesWatermarks);

  /** Whether a run without state skips all that its input already holds. */
  default boolean startsAtTheEnd() {
    return false;
  }
}
