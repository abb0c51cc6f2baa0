package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.util.Collections;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A closed window stays closed, and every row that comes too late for it is counted. */
@FlinkMySqlTest
class LateRowsIT {
  private static final String LATE = "numLateRecordsDropped";
  private static final String COLUMNS = "site STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts";
  private static final String GROUP_WINDOW =
      """
      INSERT INTO minutes SELECT MINUTE(TUMBLE_START(ts, INTERVAL '1' MINUTE)), COUNT(*)
      FROM src GROUP BY TUMBLE(ts, INTERVAL '1' MINUTE);""";

  private Flink flink;
  private Database db;
  private Topic topic;
  private OneTopic clicks;

  @BeforeEach
  void tables(Flink flink, Database database, @Partitions(1) Topic topic) {
    this.flink = flink;
    this.topic = topic;
    db = database.grant(Scripts.PRIVILEGES);
    db.execute("CREATE TABLE minutes (minute BIGINT PRIMARY KEY, n BIGINT)");
    clicks = new OneTopic(new Scripts(flink, db), topic, COLUMNS, "json", "");
  }

  private static String[] at(int minute, int count) {
    String click = "{'site': 'a', 'ts': '2026-01-02 03:%02d:01'}".formatted(minute);
    return Collections.nCopies(count, click).toArray(String[]::new);
  }

  /** Returns when the watermark has passed the first minute, and that has given this row. */
  private RunningJob closeFirstMinute(String insert, int count, String... args) {
    RunningJob job = clicks.start(insert, args).job();
    clicks.send(at(0, 3));
    clicks.commit(job, at(5, 1));
    Await.untilAsserted(
        () -> {
          job.checkpoint();
          assertThat(db.query("SELECT * FROM minutes WHERE minute = 0")).hasRows(row(0, count));
        });
    return job;
  }

  @Test
  void aLateRowAfterARestartDoesNotOverwriteItsWindow() {
    String savepoint = closeFirstMinute(GROUP_WINDOW, 3).stopWithSavepoint();
    clicks.send(at(0, 1));

    RunningJob job = clicks.start(GROUP_WINDOW, OneTopic.from(savepoint)).job();
    clicks.commit(job, at(9, 1));

    assertThat(db.table("minutes")).eventuallyHasRows(row(0, 3), row(5, 1));
    assertThat(job.metric(LATE)).isOne();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aWindowInTwoPhasesCountsEachLateRow() {
    String insert =
        """
        INSERT INTO minutes SELECT MINUTE(window_start), COUNT(*)
        FROM TABLE(TUMBLE(TABLE src, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end""";
    RunningJob job = closeFirstMinute(insert, 3, "-Dexecution.checkpointing.interval=1d");

    clicks.commit(job, at(0, 40));

    assertThat(job.metric(LATE)).isEqualTo(40);
  }

  @Test
  @Tag(Tags.FAULTS)
  void anIntervalJoinCountsEachLateRow() {
    // A row without a match appears only when the watermark has passed it.
    String insert =
        """
        INSERT INTO minutes SELECT MINUTE(a.ts), COUNT(*) FROM src a LEFT JOIN (SELECT * FROM src WHERE site = 'b') b
        ON b.site = a.site AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' SECOND GROUP BY MINUTE(a.ts)""";
    RunningJob job = closeFirstMinute(insert, 3);

    clicks.commit(job, at(1, 40));

    assertThat(job.metric(LATE)).isEqualTo(40);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aDrainClosesTheWindowsOfAnIdleTopic() {
    String idle = ", 'scan.watermark.idle-timeout' = '100 ms'";
    clicks = new OneTopic(new Scripts(flink, db), topic, COLUMNS, "json", idle);
    RunningJob job = closeFirstMinute(GROUP_WINDOW, 3);
    Await.until("the topic to be idle", () -> job.metric("sourceIdleTime") > 5_000);

    job.drain();

    assertThat(db.table("minutes")).hasRows(row(0, 3), row(5, 1));
  }
}
