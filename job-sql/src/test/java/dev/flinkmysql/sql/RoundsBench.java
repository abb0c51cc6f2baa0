package dev.flinkmysql.sql;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Console;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Row;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** What a scheduled script holds after 20 rounds, and after 200. */
final class RoundsBench {
  private RoundsBench() {}

  static void run(Database db, int rounds) {
    ScheduleIT.createTables(db);
    // The report differs in each round.
    String script =
        """
        USE CATALOG mysql;
        INSERT OVERWRITE revenue SELECT payment_id, UUID(), CAST(payment_date AS DATE), SUM(amount) FROM payment GROUP BY payment_id, payment_date""";
    db.execute("ALTER TABLE revenue MODIFY category CHAR(36)");
    String[] args = db.args("--file", Scripts.file(script).toString(), "--interval", "1 ms");
    List<Row> samples = new ArrayList<>();
    try (ChildProcess job =
        ChildProcess.java(SqlJob.class)
            .jvmFlags("-Xmx256m", "-XX:+UsePerfData", "-XX:SoftRefLRUPolicyMSPerMB=0")
            .args(args)
            .start()) {
      for (int round = 1; round <= rounds; round++) {
        job.awaitLine("round " + round + ": done");
        if (round == rounds / 10 || round == rounds / 2 || round == rounds) {
          // A histogram begins with a full collection.
          long heap = read(job, "GC.class_histogram", "Total +\\d+ +");
          samples.add(
              Row.row(
                  round,
                  heap >> 20,
                  read(job, "PerfCounter.print", "sun.gc.metaspace.used=") >> 20,
                  read(job, "PerfCounter.print", "java.threads.live="),
                  db.jobConnections()));
        }
      }
    }
    Console.heading("INSERT OVERWRITE in rounds, with no pause, in a heap of 256 MB");
    Console.table(
        List.of("round", "live heap, MiB", "metaspace, MiB", "threads", "connections"), samples);
  }

  private static long read(ChildProcess job, String command, String before) {
    String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
    String output =
        ChildProcess.command(jcmd, String.valueOf(job.pid()), command)
            .run()
            .awaitSuccess()
            .stdout();
    return Long.parseLong(
        Pattern.compile(before + "(\\d+)")
            .matcher(output)
            .results()
            .findFirst()
            .orElseThrow()
            .group(1));
  }
}
