package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Action;
import dev.flinkmysql.testkit.Benchmark;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.MySqlServer;
import java.nio.file.Path;
import java.time.Duration;

/** {@code bin/bench sql [ROWS]}: one INSERT ... SELECT, from its DDL to its last row. */
public final class Bench {
  private static final String COPY = "INSERT INTO dst SELECT * FROM src";
  private static final String COLUMNS =
      "id BIGINT PRIMARY KEY NOT ENFORCED, customer INT, name STRING, amount DECIMAL(12, 2), note STRING, created TIMESTAMP(3)";

  private Bench() {}

  public static void main(String[] args) {
    int rows = args.length > 0 ? Integer.parseInt(args[0]) : 300_000;
    try (MySqlServer server = MySqlServer.start("--innodb-buffer-pool-size=1G");
        Database db = fill(server.createDatabase(), rows);
        Flink flink = Flink.create()) {
      Path script = Scripts.file("USE CATALOG mysql;" + COPY);
      String partitions =
          ", 'scan.partition.column' = 'id', 'scan.partition.num' = '2', 'scan.partition.lower-bound' = '1', 'scan.partition.upper-bound' = '%s'"
              .formatted(rows);
      Action tuned =
          stock(
              flink,
              db,
              "?rewriteBatchedStatements=true",
              partitions,
              ", 'sink.buffer-flush.max-rows' = '5000'");
      new Benchmark(COPY + ", six columns, parallelism 2", rows)
          .reset(() -> db.execute("TRUNCATE dst"))
          .verify(() -> assertThat(checksum(db, "dst")).isEqualTo(checksum(db, "src")))
          .peer("stock connector, defaults", stock(flink, db, "", "", ""))
          .selfTimedPeer("stock connector, tuned", rows, () -> timeOfAGoodRun(tuned, db))
          .peer("job-sql, defaults", () -> new Scripts(flink, db).run(script))
          .run();
    }
  }

  /** Without checkpoints, as in Flink's default configuration. */
  private static Action stock(Flink flink, Database db, String query, String source, String sink) {
    return () ->
        flink
            .job()
            .withoutTestDefaults()
            .run(
                () ->
                    Stock.on(db)
                        .table("src", COLUMNS, query, source)
                        .table("dst", COLUMNS, query, sink)
                        .start(COPY)
                        .await());
  }

  /** A stock scan in partitions now and then closes the connection of its own next split. */
  private static Duration timeOfAGoodRun(Action run, Database db) {
    return Benchmark.firstSuccess(
        () -> {
          db.execute("TRUNCATE dst");
          return Benchmark.time(run);
        });
  }

  private static Database fill(Database db, int rows) {
    return db.grant("SELECT, INSERT, UPDATE, DELETE")
        .execute(
            """
            CREATE TABLE src (id BIGINT PRIMARY KEY, customer INT, name VARCHAR(40),
              amount DECIMAL(12, 2), note VARCHAR(100), created DATETIME(3));
            CREATE TABLE dst LIKE src;
            INSERT INTO src
            WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %s)
            SELECT n, MOD(n, 5000), CONCAT('name ', n), n / 100, MD5(n),
              TIMESTAMP '2026-01-02 00:00:00.123' + INTERVAL n SECOND
            FROM numbers
            """
                .formatted(rows));
  }

  private static String checksum(Database db, String table) {
    return db.query("CHECKSUM TABLE " + table).rows().get(0).get(1);
  }
}
