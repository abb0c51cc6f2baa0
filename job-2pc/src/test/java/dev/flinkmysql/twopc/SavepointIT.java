package dev.flinkmysql.twopc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.SavepointFiles;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Holds the sink to the state that it has written before. A fixture is a savepoint with rows of
 * both protocols still to commit, and a script with the rows and prepared branches of that moment.
 */
@FlinkMySqlTest
class SavepointIT {
  /** XA ids follow from the database's name, and the source's state holds the topic's. */
  static final String NAME = "savepoint_fixture";

  static final Path FIXTURES = Path.of("src", "test", "resources", "savepoints");

  /** Messages that were committed, prepared for the savepoint, and prepared after it. */
  static final List<Integer> STEPS = List.of(98, 4, 4);

  @TempDir Path folder;
  private Database db;
  private Topic topic;
  private Scenario scenario;

  @BeforeEach
  void createTables(Database other) {
    db = other.server().createDatabase(NAME);
    topic = Topic.create(NAME, 2);
    scenario = new Scenario(db, topic, folder);
  }

  @AfterEach
  void dropTables() {
    topic.close();
    db.close();
  }

  static Stream<String> fixtures() {
    return Stream.of(FIXTURES.toFile().list()).filter(name -> name.matches("v\\d+"));
  }

  @ParameterizedTest
  @MethodSource("fixtures")
  void everyKeptSavepointIsRestored(String fixture, Flink flink) throws IOException {
    STEPS.forEach(scenario::send);
    String savepoint = load(fixture);

    scenario.finish(flink, scenario.start(flink.job().restore(savepoint)));
  }

  /** The topic lacks the last step, so after the restore only one partition gets a message. */
  @Test
  @Tag(Tags.FAULTS)
  void format1NeedsItsStateUntilEveryPartitionHasAPosition(Flink flink) throws IOException {
    STEPS.subList(0, 2).forEach(scenario::send);
    String savepoint = load("v1");
    assertThatThrownBy(() -> scenario.start(flink.job()))
        .hasMessageContaining("from before it kept its positions");

    RunningJob migrated = scenario.start(flink.job().restore(savepoint));
    scenario.sendAndAwaitRead(migrated, 1);
    savepoint = migrated.stopWithSavepoint();
    assertThatThrownBy(() -> scenario.start(flink.job()))
        .hasMessageContaining("1, NEXT_OFFSET")
        .hasMessageNotContaining("0, NEXT_OFFSET");

    scenario.finish(flink, scenario.start(flink.job().restore(savepoint)));
    scenario.finish(flink, scenario.start(flink.job()));
  }

  private String load(String fixture) throws IOException {
    SavepointFiles.restorable(FIXTURES.resolve(fixture), topic, folder);
    db.load(folder.resolve("database.sql"));
    assertThat(db.server().preparedBranches()).hasSize(4);
    return folder.toString();
  }
}
