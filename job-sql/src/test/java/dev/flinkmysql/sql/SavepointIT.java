package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.SavepointFiles;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Holds streams to the state that they have written before: offsets, totals, windows and rows on
 * their way.
 */
@FlinkMySqlTest
class SavepointIT {
  /** The source's state holds the topic's name. */
  static final String TOPIC = "sql_savepoint_fixture";

  static final Path FIXTURES = Path.of("src", "test", "resources", "savepoints").toAbsolutePath();
  static final String PRIVILEGES =
      "SELECT, INSERT, UPDATE, DELETE, CREATE, CREATE TEMPORARY TABLES";

  private Database db;
  private Topic topic;
  private Scripts scripts;

  @BeforeEach
  void createTopic(Database db, Flink flink) {
    this.db = db;
    topic = Topic.create(TOPIC, 2);
    scripts = new Scripts(flink, db);
  }

  @AfterEach
  void deleteTopic() {
    topic.close();
  }

  private static Database tables(Database db, Path fixture) {
    return db.grant(PRIVILEGES).load(fixture.resolve("tables.sql"));
  }

  private static String sale(String product, int quantity) {
    return "{\"product\": \"%s\", \"quantity\": %s}".formatted(product, quantity);
  }

  @Test
  void formatOneGoesOnWithFlinksIntegers() throws IOException {
    Path fixture = FIXTURES.resolve("format-1");
    tables(db, fixture);
    String script = Files.readString(fixture.resolve("stream.sql"));
    String upgrade = "SET 'sql.exact-integers' = 'false';";
    assertThat(scripts.refusal(script, restoring(fixture))).contains(upgrade);

    goesOnWithItsOffsetsAndTotals(upgrade + script, fixture);
  }

  @Test
  void formatTwoGoesOnWithItsBookkeeping(@TempDir Path copy) throws IOException {
    Path fixture = FIXTURES.resolve("format-2");
    tables(db, fixture).load(fixture.resolve("rows.sql"));
    SavepointFiles.restorable(fixture, topic, copy);

    goesOnWithItsOffsetsAndTotals(Files.readString(fixture.resolve("stream.sql")), copy);
  }

  /**
   * The folder of each of these fixtures has the following files:
   *
   * <ul>
   *   <li>tables.sql and stream.sql set the stream up.
   *   <li>committed.txt has the messages whose results are in the targets. If there is a
   *       pending.txt, the rows of its messages wait in staged batches or in a lookup.
   *   <li>_metadata and database.sql are the state and all tables, from {@link SavepointRecorder}.
   *   <li>later.txt has the messages that come after the state, and expected.sql the right result.
   * </ul>
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "format-2-staged",
        "format-2-aggregates",
        "format-2-windows",
        "format-2-remembered",
        "format-2-rebuilt"
      })
  @Tag(Tags.FAULTS)
  void aStreamGoesOnFromItsWholeState(String fixture, @TempDir Path copy) throws IOException {
    goesOnFromItsWholeState(fixture, copy);
  }

  @Test
  @Tag(Tags.FAULTS)
  void lookupsWithoutAMemoryGoOnAndSaySo(@TempDir Path copy) throws IOException {
    try (ConsoleLines console = new ConsoleLines()) {
      goesOnFromItsWholeState("format-2-lookup", copy);

      assertThat(console.await("city_totals may be wrong")).contains("lookups", "--rebuild");
    }
  }

  private void goesOnFromItsWholeState(String fixture, Path copy) throws IOException {
    SavepointFiles.restorable(FIXTURES.resolve(fixture), topic, copy);
    db.grant(PRIVILEGES).load(copy.resolve("database.sql")).load(copy.resolve("expected.sql"));
    // The old messages only take up their offsets. What they add must come from the state.
    send(copy.resolve("committed.txt"), topic);
    send(copy.resolve("pending.txt"), topic);
    topic.removeAll();
    send(copy.resolve("later.txt"), topic);

    RunningJob job =
        scripts
            .start(
                copy.resolve("stream.sql"),
                options(Path.of(fixture), topic, OneTopic.from(copy.toString())))
            .job();
    awaitExpectedRows();

    // A stop commits all that is left, so a row that was still to be repeated shows after it.
    job.stopWithSavepoint();
    awaitExpectedRows();
    assertThat(db.count("sink_staging")).isZero();
  }

  /** Each line of the file holds a message's key, a space and its value. Returns their number. */
  static int send(Path file, Topic topic) throws IOException {
    List<String> lines = Files.exists(file) ? Files.readAllLines(file) : List.of();
    for (String line : lines) {
      String[] keyAndValue = line.split(" ", 2);
      topic.sendKeyed(keyAndValue[0], keyAndValue[1]);
    }
    return lines.size();
  }

  /**
   * For each table expected_X, the table X must have the same rows, in the columns of the first.
   */
  private void awaitExpectedRows() {
    List<String> tables = db.query("SHOW TABLES LIKE 'expected%'").column();
    assertThat(tables).isNotEmpty();
    for (String expected : tables) {
      String columns = String.join(", ", db.query("SHOW COLUMNS FROM " + expected).column());
      assertThat(db.query("SELECT " + columns + " FROM " + expected.replace("expected_", "")))
          .eventuallyEquals(db.table(expected));
    }
  }

  private void goesOnWithItsOffsetsAndTotals(String script, Path savepoint) {
    // Were these read again, or the totals lost, the result would show it.
    topic.sendTo(0, sale("tea", 1000), sale("tea", 1000), sale("tea", 100));
    topic.sendTo(1, sale("tea", 1000), sale("tea", 1000), sale("cake", 200));

    RunningJob job = scripts.start(Scripts.file(script), restoring(savepoint)).job();

    assertThat(db.table("category_totals"))
        .eventuallyHasRows(row("drink", 4, 113), row("food", 2, 204));
    assertThat(db.query("SELECT * FROM product_totals WHERE product <> 'coffee'"))
        .eventuallyHasRows(row("tea", 3, 103), row("cake", 2, 204));
    job.cancel();
  }

  private String[] restoring(Path savepoint) {
    return options(savepoint, topic, OneTopic.from(savepoint.toString()));
  }

  /** If --rebuild is left on, a later version must still find that the state fits. */
  static String[] options(Path fixture, Topic topic, String... more) {
    List<String> options = new ArrayList<>(List.of(ExamplesIT.kafka(topic)));
    options.addAll(List.of(more));
    if (fixture.toString().endsWith("-rebuilt")) {
      options.add("--rebuild");
    }
    return options.toArray(String[]::new);
  }
}
