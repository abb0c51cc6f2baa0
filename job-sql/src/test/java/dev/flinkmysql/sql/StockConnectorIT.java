package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The faults of the stock connector that the README names. One that is gone frees a wrapper. */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class StockConnectorIT {
  @Test
  void changesValuesFiltersByCollationAndTrustsADeclaredKey(Flink flink, Database db) {
    db.grant("SELECT, INSERT, UPDATE, DELETE")
        .execute(
            "CREATE TABLE src (id INT, name VARCHAR(9), span TIME(3), wide DECIMAL(65, 0)); CREATE TABLE dst LIKE src",
            "INSERT INTO src VALUES (1, 'alice', '01:02:03.456', REPEAT('9', 40))");
    String columns =
        "id INT PRIMARY KEY NOT ENFORCED, name STRING, span TIME(3), wide DECIMAL(38, 0)";

    flink
        .job()
        .run(
            () -> {
              Stock stock = Stock.on(db).table("src", columns).table("dst", columns);
              for (int run = 0; run < 2; run++) {
                stock.start("INSERT INTO dst SELECT * FROM src WHERE name = 'ALICE'").await();
              }
            });

    Row damaged = row(1, "ALICE", "01:02:03.000", null);
    assertThat(db.table("dst")).hasRows(damaged, damaged);
  }

  @Test
  void aRejectedRowEndsTheTaskManager(Flink flink, Database db) {
    db.grant("SELECT, INSERT").execute("CREATE TABLE t (name VARCHAR(3))");

    flink
        .job()
        .noRestarts()
        .run(
            () ->
                Stock.on(db)
                    .table("t", "name STRING", "", ", 'sink.max-retries' = '0'")
                    .start("INSERT INTO t VALUES ('too long')"));

    flink.jobs().get(0).awaitFailure();
    Await.until("the TaskManager to end", () -> !flink.taskManagerIsAlive());
  }

  @Test
  void aScanRestoredFromACheckpointFinishesShort(Flink flink, Database db) {
    Barrier.createTables(db).grant("DELETE");
    String columns = "id INT PRIMARY KEY NOT ENFORCED, name STRING";
    // A slow sink, so that a checkpoint falls inside the scan.
    db.execute("CREATE TRIGGER slow BEFORE INSERT ON dst FOR EACH ROW SET @x = SLEEP(0.001)");
    flink
        .job()
        .parallelism(1)
        .run(
            () ->
                Stock.on(db)
                    .table("src", columns)
                    .table("dst", columns)
                    .start("INSERT INTO dst SELECT * FROM src"));
    RunningJob job = flink.jobs().get(0);
    Await.until("the first rows", () -> db.count("dst") > 0);
    job.awaitCheckpoint();

    flink.killTaskManager();

    job.awaitFinished();
    assertThat(db.count("dst")).isLessThan(Barrier.ROWS);
  }
}
