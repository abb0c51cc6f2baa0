package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Subscription;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletionException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compares the targets of generated streams with MySQL's answer to the same queries, while the
 * looked-up table changes and the job restarts. Each seed is one script of ten queries. For a
 * longer search, add {@code -Dstreams.seed=1 -Dstreams.scripts=50}.
 */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class RandomStreamsIT {
  private static final int QUERIES = 10;
  private static final int PHASES = 3;

  private static final String MINI_BATCH =
      "SET 'table.exec.mini-batch.enabled' = 'true'; SET 'table.exec.mini-batch.size' = '7';"
          + " SET 'table.exec.mini-batch.allow-latency' = '100 ms';";

  private static final List<String> SETTINGS =
      List.of(
          "",
          "SET 'table.exec.source.cdc-events-duplicate' = 'true';",
          "SET 'parallelism.default' = '3'; SET 'pipeline.object-reuse' = 'true';",
          MINI_BATCH,
          "SET 'state.backend.type' = 'rocksdb';",
          MINI_BATCH + " SET 'table.optimizer.agg-phase-strategy' = 'ONE_PHASE';");

  static LongStream seeds() {
    long first = Long.getLong("streams.seed", 0);
    return LongStream.range(first, first + Long.getLong("streams.scripts", 2));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void eachTargetEqualsMySqlsAnswer(long seed, Flink flink, Database db) {
    Random random = new Random(new Random(seed).nextLong());
    String settings = SETTINGS.get((int) (seed % SETTINGS.size()));
    List<RandomQuery> queries = new ArrayList<>();
    while (queries.size() < QUERIES) {
      queries.add(new RandomQuery(random, queries.size(), settings));
    }
    db.grant(Scripts.PRIVILEGES);
    queries.forEach(query -> db.execute(query.targetDefinition()));

    try (RandomChanges changes = new RandomChanges(random, db);
        RunningJob job = startWithoutRefused(queries, settings, changes, new Scripts(flink, db))) {
      assertThat(queries).as("the queries that were accepted").hasSizeGreaterThan(QUERIES / 2);
      int phaseWithRestart = random.nextInt(PHASES);
      for (int phase = 0; phase < PHASES; phase++) {
        job.awaitRunning();
        changes.send(50);
        if (phase == phaseWithRestart) {
          flink.killTaskManager();
          job.awaitRestarts(1);
        }
        changes.send(50);
        awaitCommit(queries, changes, job);
        compare(queries, db, "in phase " + phase);
        changes.nextPhase();
      }
    }
  }

  /** A refusal names its line, and each query has a line of its own. */
  private static RunningJob startWithoutRefused(
      List<RandomQuery> queries, String settings, RandomChanges changes, Scripts scripts) {
    while (true) {
      String script =
          queries.stream()
              .map(query -> query.forFlink(changes))
              .collect(Collectors.joining("\n", "USE CATALOG mysql; " + settings + "\n", ""));
      try {
        return scripts.start(Scripts.file(script)).job();
      } catch (CompletionException e) {
        String message = e.getCause().getMessage();
        Matcher line = Pattern.compile("test\\.sql:(\\d+): (.*)").matcher(message);
        if (!(e.getCause() instanceof Refusal) || !line.find()) {
          throw e;
        }
        RandomQuery refused = queries.remove(Integer.parseInt(line.group(1)) - 2);
        System.out.println("Refused: " + line.group(2) + " In " + refused);
      }
    }
  }

  private static void awaitCommit(
      List<RandomQuery> queries, RandomChanges changes, RunningJob job) {
    job.awaitRunning();
    for (RandomQuery query : queries) {
      for (String table : query.tables()) {
        if (!hasSource(query.nameOf(table))) {
          continue;
        }
        String group = Subscription.groupFor("sql " + query.nameOf(table));
        Await.until(
            "a checkpoint after the last change, in " + query,
            () -> job.status().isGloballyTerminalState() || changes.isReadBy(table, group));
      }
    }
    // The sinks commit that checkpoint before they take part in one that starts now.
    job.checkpoint();
  }

  /** The planner drops a table that cannot change the result. A task's thread has its name. */
  private static boolean hasSource(String table) {
    return Thread.getAllStackTraces().keySet().stream()
        .anyMatch(thread -> thread.getName().contains("Source: " + table + "["));
  }

  private static void compare(List<RandomQuery> queries, Database db, String when) {
    SoftAssertions all = new SoftAssertions();
    for (RandomQuery query : queries) {
      all.assertThat(db.table(query.target()).rows())
          .as("%s, %s", when, query)
          .containsExactlyInAnyOrderElementsOf(db.query(query.forMySql()).rows());
    }
    all.assertAll();
  }
}
