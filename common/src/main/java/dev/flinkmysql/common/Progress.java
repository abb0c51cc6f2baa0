package dev.flinkmysql.common;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lines for the user. They go through a logger of their own, which bin/run shows on the console and
 * a cluster writes to the log of the process that they come from.
 */
public final class Progress {
  private static final Logger LOG = LoggerFactory.getLogger("progress");

  private Progress() {}

  /** Control characters are replaced, so that text from a row or message cannot forge a line. */
  public static void say(String line) {
    LOG.info("{}", line.replaceAll("\\p{Cc}", " "));
  }
}
