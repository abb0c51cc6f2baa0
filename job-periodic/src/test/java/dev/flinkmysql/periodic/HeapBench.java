package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Console;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.Row;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The part of {@link Bench} that needs a process of its own: a small heap, and idling. */
final class HeapBench {
  private static final Duration IDLING = Duration.ofSeconds(30);

  private HeapBench() {}

  static void run(MySqlServer server, long rows) throws InterruptedException {
    Console.heading("First copy in a 256 MB heap");
    List<Row> results = new ArrayList<>();
    double baseline = 0;
    for (long[] size : new long[][] {{rows, 20}, {rows * 10, 20}, {rows * 15 / 100, 2_000}}) {
      try (Database db = server.createDatabase()) {
        Orders orders = Orders.create(db, size[0], (int) size[1]);
        ChildProcess job = binRun(orders.args("--rounds=1")).start();
        assertThat(job.awaitExit(Duration.ofMinutes(30))).as(job.output()).isZero();
        orders.assertCopied();
        double seconds = orders.lastRound().toMillis() / 1e3;
        baseline = results.isEmpty() ? seconds / rows : baseline;
        results.add(
            Row.row(
                size[0],
                size[1],
                seconds,
                String.format(Locale.ROOT, "%.2fx", seconds / size[0] / baseline)));
      }
    }
    Console.table(List.of("Rows", "Bytes in note", "Seconds", "Time per row"), results);

    try (Database db = server.createDatabase();
        ChildProcess job = binRun(Orders.create(db, 1_000, 20).args()).start()) {
      for (int round = 1; round <= 2; round++) {
        job.awaitLine("round " + round + ":");
        Duration before = cpuTime(job);
        Thread.sleep(IDLING.toMillis());
        double share = 100.0 * cpuTime(job).minus(before).toMillis() / IDLING.toMillis();
        Console.heading(
            String.format(Locale.ROOT, "Idle after round %d: %.1f%% of a core", round, share));
      }
    }
  }

  private static ChildProcess.Builder binRun(String... args) {
    return ChildProcess.binRun("periodic")
        .directory(Path.of("target"))
        .jvmFlags("-Xmx256m")
        .args(args);
  }

  private static Duration cpuTime(ChildProcess job) {
    return ProcessHandle.of(job.pid()).orElseThrow().info().totalCpuDuration().orElseThrow();
  }
}
