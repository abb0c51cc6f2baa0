package dev.flinkmysql.join;

import static dev.flinkmysql.join.Scenario.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.join.JoinOptions.Api;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.Locale;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Holds today's job to savepoints that an earlier build took. They need no rows in MySQL, because
 * the job keeps no bookkeeping there. For a change that is meant to break old state, {@code
 * -Dsavepoints.record} takes new ones.
 */
@FlinkMySqlTest
class SavepointIT {
  private static final Path FIXTURES = Path.of("src", "test", "resources", "savepoints");

  /** A savepoint was taken after this many clicks, of which the last ones were in the lookup. */
  private static final int READ = 30;

  private static final int WRITTEN = 20;

  @ParameterizedTest
  @EnumSource
  void aKeptSavepointRestoresOffsetsAndClicksInFlight(Api api, Database db, Flink flink)
      throws Exception {
    String form = api.name().toLowerCase(Locale.ROOT);
    Path savepoint = FIXTURES.resolve(form).toAbsolutePath();
    if (Boolean.getBoolean("savepoints.record")) {
      FileUtils.deleteDirectory(savepoint.toFile());
      record(api, "clicks-" + form, flink, savepoint);
    }

    try (Topic topic = Topic.create("clicks-" + form, 2)) {
      Scenario scenario = Scenario.create(db, topic);
      topic.send(READ, i -> "read again, this would be a dead letter");
      scenario.sendNumbered(READ, READ + 10);

      // Without chaining, every operator id that Flink derives from the graph changes.
      RunningJob job =
          flink
              .job()
              .parallelism(1)
              .set("pipeline.operator-chaining.enabled", "false")
              .restore(savepoint.toString())
              .start(scenario.job(api));

      assertThat(scenario.rows())
          .eventuallyHasRows(numbered(READ + 10).subList(WRITTEN, READ + 10));
      job.stopWithSavepoint();
      assertThat(db.count("dead_letters")).isZero();
    }
  }

  private static void record(Api api, String topicName, Flink flink, Path to) throws Exception {
    try (Database db = Database.create();
        Topic topic = Topic.create(topicName, 2)) {
      Scenario scenario = Scenario.create(db, topic);
      // State kept inside _metadata would be labelled with a path on this machine.
      Flink.JobBuilder inFiles =
          flink.job().set("execution.checkpointing.data-inline-threshold", "0");
      try (RunningJob job = inFiles.start(scenario.job(api))) {
        scenario.sendNumbered(0, WRITTEN);
        assertThat(scenario.rows()).eventuallyHasRows(numbered(WRITTEN));
        try (Connection stall = scenario.stallLookups()) {
          scenario.sendNumbered(WRITTEN, READ);
          Await.until("the clicks to be read", () -> job.metric("clicks") == READ);
          FileUtils.copy(
              new org.apache.flink.core.fs.Path(job.savepoint()),
              new org.apache.flink.core.fs.Path(to.toString()),
              false);
        }
      }
    }
  }
}
