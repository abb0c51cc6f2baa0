package dev.flinkmysql.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Runs scripts as the job does, on the test's Flink and database. That Flink asks for checkpoints
 * and restarts, as a cluster may, so the tests also show where the runner overrules it.
 */
record Scripts(Flink flink, Database db) {

  /** All that any script needs. */
  static final String PRIVILEGES =
      "SELECT, INSERT, UPDATE, DELETE, CREATE, CREATE TEMPORARY TABLES";

  /** The options of a Kafka table. */
  static String kafka(Topic topic, String format) {
    return """
        WITH ('connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
          'scan.startup.mode' = 'earliest-offset', 'format' = '%s')"""
        .formatted(topic.name(), topic.server().bootstrapServers(), format);
  }

  /** The options of a hand-written table. */
  static String jdbc(String table) {
    return "WITH ('connector' = 'jdbc', 'url' = '${mysql.url}', 'table-name' = '%s', 'username' = '${mysql.username}', 'password' = '${mysql.password}')"
        .formatted(table);
  }

  static Path file(String script) {
    try {
      Path folder =
          Files.createTempDirectory(Files.createDirectories(Path.of("target", "scripts")), "");
      return Files.writeString(folder.resolve("test.sql"), script).toAbsolutePath();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The rows of the one table in an output, without its header. */
  static List<Row> rows(String output) {
    return output
        .lines()
        .filter(line -> line.startsWith("| "))
        .skip(1)
        .map(line -> Arrays.stream(line.substring(1).split("\\|")).map(String::strip))
        .map(cells -> Row.row(cells.map(cell -> cell.equals("NULL") ? null : cell).toArray()))
        .toList();
  }

  /** Returns what the script printed. */
  String run(String script, String... args) {
    return run(file(script), args);
  }

  String run(Path script, String... args) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    run(script, out, args);
    return out.toString(UTF_8);
  }

  void run(Path script, ByteArrayOutputStream out, String... args) {
    List<String> all = new ArrayList<>(List.of(db.args("--file", script.toString())));
    all.addAll(List.of(args));
    flink.job().run(() -> SqlJob.run(SqlJob.COMMAND.parse(all), new PrintStream(out, true, UTF_8)));
  }

  /** The message of a refusal, which must come before any job. */
  String refusal(String script, String... args) {
    return refusal(file(script), args);
  }

  String refusal(Path script, String... args) {
    int jobs = flink.jobs().size();
    Throwable thrown = catchThrowable(() -> run(script, args));
    assertThat(thrown).isInstanceOf(Refusal.class);
    assertThat(flink.jobs()).hasSize(jobs);
    return thrown.getMessage();
  }

  /** The message of a failure while running. */
  String failure(String script, String... args) {
    Throwable thrown = catchThrowable(() -> run(script, args));
    assertThat(thrown).isInstanceOf(Fatal.class);
    return thrown.getMessage();
  }

  /** A script in the background, with its first job. */
  record Started(RunningJob job, CompletableFuture<Void> end, ByteArrayOutputStream out) {}

  Started start(Path script, String... args) {
    int before = flink.jobs().size();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    CompletableFuture<Void> end =
        CompletableFuture.runAsync(() -> run(script, out, args), work -> new Thread(work).start());
    Await.until("the script's job", () -> flink.jobs().size() > before || end.isDone());
    if (flink.jobs().size() == before) {
      end.join();
    }
    return new Started(flink.jobs().get(before), end, out);
  }
}
