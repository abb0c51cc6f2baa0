package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.Target;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Rows that wait for a checkpoint wait in MySQL, not in the heap, and block no writer. */
@FlinkMySqlTest
@Tag(Tags.FAULTS)
class BacklogIT {
  private static final int HEAP_MB = 160;
  private static final int ROWS = 2_000;
  private static final int ROW_BYTES = 100_000;

  @Test
  void aBacklogLargerThanTheHeapPassesInOneCheckpoint(Database db) {
    Scenario.grant(db).execute("CREATE TABLE t (id INT PRIMARY KEY, body MEDIUMTEXT)");

    ChildProcess.java(BacklogIT.class)
        .jvmFlags("-Xmx" + HEAP_MB + "m")
        .args(db.url(), db.username(), db.password())
        .run()
        .awaitSuccess();

    assertThat(db.query("SELECT COUNT(*), SUM(LENGTH(body)) FROM t"))
        .hasRows(row(ROWS, ROWS * ROW_BYTES));
    assertThat(db.count("sink_staging")).isZero();
  }

  public static void main(String[] args) {
    Target target = Target.require(MySql.of(args[0], args[1], args[2]), "t", List.of());
    try (Flink flink = Flink.create()) {
      flink
          .job()
          .manualCheckpoints()
          .noRestarts()
          .start(
              env ->
                  MySqlSink.builder(
                          "t", target, (Long n) -> new Object[] {n, "x".repeat(ROW_BYTES)})
                      .attachTo(env.fromSequence(1, ROWS)))
          .awaitFinished();
    }
  }
}
