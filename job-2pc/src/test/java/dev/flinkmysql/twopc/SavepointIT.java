package dev.flinkmysql.twopc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Holds the sink to the state that it has written before. The fixture is a savepoint with rows of
 * both protocols still to commit, and a script with the rows and prepared branches of that moment.
 */
@FlinkMySqlTest
class SavepointIT {
  /** XA ids follow from the database's name, and the source's state holds the topic's. */
  static final String NAME = "savepoint_fixture";

  static final Path FIXTURES = Path.of("src", "test", "resources", "savepoints");

  /** Messages that were committed, prepared for the savepoint, and prepared after it. */
  static final List<Integer> STEPS = List.of(98, 4, 4);

  @Test
  void everyKeptSavepointIsRestored(Database other, Flink flink, @TempDir Path gate)
      throws IOException {
    List<Path> fixtures;
    try (Stream<Path> folders = Files.list(FIXTURES)) {
      fixtures = folders.toList();
    }
    assertThat(fixtures).isNotEmpty();
    for (Path fixture : fixtures) {
      try (Database db = other.server().createDatabase(NAME);
          Topic topic = Topic.create(NAME, 2)) {
        Scenario scenario = new Scenario(db, topic, gate);
        STEPS.forEach(scenario::send);
        db.load(fixture.resolve("database.sql"));
        assertThat(db.server().preparedBranches()).hasSize(4);

        String savepoint = fixture.toAbsolutePath().toString();
        scenario.finish(flink, scenario.start(flink.job().restore(savepoint)));
      }
    }
  }
}
