package dev.flinkmysql.common;

import org.apache.flink.annotation.Internal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lines for the user. They go through a logger of their own, which bin/run shows on the console and
 * a cluster writes to the log of the process that they come from. {@code flink run} prints its own.
 */
@Internal
public final class Progress {
  private static final Logger LOG = LoggerFactory.getLogger("progress");

  private static volatile boolean printed;

  private Progress() {}

  /** For Flink's command-line client, whose log is a file that nobody watches. */
  public static void printInsteadOfLogging() {
    printed = true;
  }

  public static void say(String line) {
    String text = oneLine(line);
    if (printed) {
      System.out.println(text);
    } else {
      LOG.info("{}", text);
    }
  }

  /** Replaces control characters, so that text from a row or a message cannot forge a line. */
  public static String oneLine(String text) {
    return text.replaceAll("\\p{Cc}", " ");
  }
}
