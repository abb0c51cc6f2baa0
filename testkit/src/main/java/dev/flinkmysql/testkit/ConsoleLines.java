package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.annotation.Internal;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.config.Property;

/** What jobs in this JVM would print on bin/run's console, from now until it is closed. */
@Internal
public final class ConsoleLines extends AbstractAppender implements AutoCloseable {
  private final List<String> lines = new CopyOnWriteArrayList<>();
  private final LoggerConfig progress =
      LoggerContext.getContext(false).getConfiguration().getLoggerConfig("progress");

  public ConsoleLines() {
    super("lines", null, null, false, Property.EMPTY_ARRAY);
    start();
    progress.addAppender(this, null, null);
  }

  @Override
  public void append(LogEvent event) {
    lines.add(event.getMessage().getFormattedMessage());
  }

  /** Waits for a line with this text, and returns the first. */
  public String await(String text) {
    Await.untilAsserted(() -> assertThat(lines).anyMatch(line -> line.contains(text)));
    return lines.stream().filter(line -> line.contains(text)).findFirst().orElseThrow();
  }

  @Override
  public void close() {
    progress.removeAppender(getName());
  }
}
