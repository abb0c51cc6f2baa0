package dev.flinkmysql.sql;

import dev.flinkmysql.common.kafka.Subscription;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import java.nio.file.Path;

/** Runs streams that read one topic as the table {@code src}, and waits for their commits. */
final class OneTopic {
  private final Scripts scripts;
  private final Topic topic;
  private final String format;
  private final String options;
  private String columns;
  private long sent;

  /**
   * @param options further options of the table, each with a comma before it
   */
  OneTopic(Scripts scripts, Topic topic, String columns, String format, String options) {
    this.scripts = scripts;
    this.topic = topic;
    this.columns = columns;
    this.format = format;
    this.options = options;
  }

  void declare(String otherColumns) {
    columns = otherColumns;
  }

  /** The statements begin in the second line. */
  Path script(String statements) {
    String with =
        Scripts.kafka(topic, format).replace('\n', ' ').replaceFirst("\\)$", options + ")");
    return Scripts.file(
        "USE CATALOG mysql; CREATE TEMPORARY TABLE src (%s) %s;\n%s"
            .formatted(columns, with, statements));
  }

  Scripts.Started start(String statements, String... args) {
    return scripts.start(script(statements), args);
  }

  static String from(String state) {
    return "-Dexecution.state-recovery.path=" + state;
  }

  /** The messages may have single quotes in place of JSON's double quotes. */
  void send(String... messages) {
    for (String message : messages) {
      topic.send(message.replace('\'', '"'));
      sent++;
    }
  }

  /** Returns when the results of these messages, and of all earlier ones, are in MySQL. */
  void commit(RunningJob job, String... messages) {
    send(messages);
    Await.until(
        "a checkpoint after the last message",
        () -> {
          job.checkpoint();
          return topic.committed(Subscription.groupFor("sql src")) == sent;
        });
    // The sink commits that checkpoint before it takes part in one that starts now.
    job.checkpoint();
  }
}
