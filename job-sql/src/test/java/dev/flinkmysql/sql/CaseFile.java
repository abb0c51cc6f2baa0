package dev.flinkmysql.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Subscription;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.regex.Pattern;

/**
 * A script with its input and its right result, from a file under {@code cases/}. The file starts
 * with a description, and each of its sections with a line {@code == NAME}:
 *
 * <ul>
 *   <li>{@code tables} holds MySQL statements, which run first.
 *   <li>{@code script} reads each topic through one Kafka table. Each topic is a variable.
 *   <li>{@code steps} has one step a line: {@code topic NAME PARTITIONS}, {@code send NAME
 *       MESSAGE}, {@code mysql STATEMENT}, {@code start}, {@code wait} or {@code sleep SECONDS}.
 *   <li>{@code check} holds queries, and {@code expected} their rows, with tabs between values.
 *   <li>{@code or a stop or refusal that names} is optional, and holds a word of that message.
 * </ul>
 */
final class CaseFile {
  private static final String OR_A_STOP = "or a stop or refusal that names";
  private static final Set<String> SECTIONS =
      Set.of("tables", "script", "steps", "check", "expected", OR_A_STOP);

  private final Map<String, String> sections = new HashMap<>();

  private CaseFile(String text) {
    String[] parts = text.split("(?m)^== ", -1);
    for (String part : List.of(parts).subList(1, parts.length)) {
      String[] nameAndBody = part.split("\n", 2);
      assertThat(nameAndBody[0]).as("the name of a section").isIn(SECTIONS);
      sections.put(nameAndBody[0], nameAndBody[1]);
    }
  }

  /** Reads a case by a name such as {@code messages/canal-ddl}. */
  static CaseFile read(String name) {
    try (InputStream in = CaseFile.class.getResourceAsStream("/cases/" + name + ".case")) {
      return new CaseFile(new String(Objects.requireNonNull(in, name).readAllBytes(), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Runs the case, and checks its result. A job that stops must leave either some of the expected
   * rows, or exactly the earlier rows.
   *
   * @param earlierRows the right result just before the message at which the job may stop, if later
   *     messages change it
   */
  void run(Flink flink, Database db, Row... earlierRows) {
    db.grant(Scripts.PRIVILEGES).execute(section("tables"));
    try (Run run = new Run(new Scripts(flink, db))) {
      section("steps").lines().forEach(run::step);
      // A window closes with a watermark, which may come after the last message's checkpoint.
      Await.untilAsserted(
          () -> assertThat(check(db)).containsExactlyInAnyOrderElementsOf(expected()));
    } catch (CompletionException stop) {
      if (!sections.containsKey(OR_A_STOP)) {
        throw stop;
      }
      assertThat(stop.getCause())
          .isInstanceOfAny(Fatal.class, Refusal.class)
          .hasMessageContaining(section(OR_A_STOP).strip());
      assertThat(check(db))
          .as("the rows after the stop")
          .satisfiesAnyOf(
              rows -> assertThat(expected()).containsAll(rows),
              rows -> assertThat(List.<Row>copyOf(rows)).containsExactlyInAnyOrder(earlierRows));
    }
  }

  private String section(String name) {
    return Objects.requireNonNull(sections.get(name), "The case has no section " + name);
  }

  private List<Row> check(Database db) {
    return Arrays.stream(section("check").split(";"))
        .map(String::strip)
        // Each query has a session of its own, which is already in UTC.
        .filter(sql -> !sql.isEmpty() && !sql.equals("SET time_zone='+00:00'"))
        .flatMap(sql -> db.query(sql).rows().stream())
        .toList();
  }

  private List<Row> expected() {
    return section("expected")
        .lines()
        .map(line -> Arrays.stream(line.split("\t", -1)))
        .map(values -> Row.row(values.map(value -> value.equals("NULL") ? null : value).toArray()))
        .toList();
  }

  /** The topics and the job of one run. A stop or a refusal is a {@link CompletionException}. */
  private final class Run implements AutoCloseable {
    private final Scripts scripts;
    private final Map<String, Topic> topics = new HashMap<>();
    private long sent;
    private Scripts.Started stream;

    Run(Scripts scripts) {
      this.scripts = scripts;
    }

    void step(String line) {
      String[] words = line.split(" ", 3);
      switch (words[0]) {
        case "topic" -> topics.put(words[1], Topic.create(Integer.parseInt(words[2])));
        case "send" -> {
          topics.get(words[1]).send(words[2]);
          sent++;
        }
        case "mysql" -> scripts.db().execute(line.substring("mysql ".length()));
        case "start" -> start();
        // A case sleeps to give a wrong row time to arrive. After the commit, none can.
        case "wait", "sleep" -> awaitCommit();
        default -> throw new IllegalArgumentException("Unknown step: " + line);
      }
    }

    private void start() {
      List<String> args = new ArrayList<>();
      topics.forEach((name, topic) -> args.addAll(List.of("--var." + name, topic.name())));
      Topic any = topics.values().iterator().next();
      args.addAll(List.of("--kafka.bootstrap-servers", any.server().bootstrapServers()));
      stream = scripts.start(Scripts.file(section("script")), args.toArray(String[]::new));
    }

    private void awaitCommit() {
      List<String> groups =
          Pattern.compile("CREATE TEMPORARY TABLE (\\w+)")
              .matcher(section("script"))
              .results()
              .map(table -> Subscription.groupFor("sql " + table.group(1)))
              .toList();
      Await.until(
          "a checkpoint after the last message",
          () -> stream.end().isDone() || groups.stream().mapToLong(this::committed).sum() == sent);
      if (stream.end().isDone()) {
        stream.end().join();
      }
      // The sink hears of that checkpoint when the source does, and commits it before it takes part
      // in one that starts now.
      stream.job().checkpoint();
    }

    private long committed(String group) {
      return topics.values().stream().mapToLong(topic -> topic.committed(group)).sum();
    }

    @Override
    public void close() {
      if (stream != null) {
        stream.job().cancel();
      }
      topics.values().forEach(Topic::close);
    }
  }
}
