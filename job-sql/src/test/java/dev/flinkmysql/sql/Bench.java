package dev.flinkmysql.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.sql.formats.DecodingBench;
import dev.flinkmysql.testkit.Action;
import dev.flinkmysql.testkit.Benchmark;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.MySqlServer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * {@code bin/bench sql [ROWS
 * [decode|copy|json|stream|changes|report|join|backlog|rounds|keys]...]}: scripts, from DDL to last
 * row.
 */
public final class Bench {
  private static final String COPY = "INSERT INTO dst SELECT * FROM src";
  private static final String REVENUE =
      """
      SELECT i.store_id, c.name, CAST(p.payment_date AS DATE), SUM(p.amount)
      FROM payment p JOIN rental r ON r.rental_id = p.rental_id
      JOIN inventory i ON i.inventory_id = r.inventory_id
      JOIN film_category f ON f.film_id = i.film_id JOIN category c ON c.category_id = f.category_id
      GROUP BY i.store_id, c.name, CAST(p.payment_date AS DATE)""";

  private Bench() {}

  public static void main(String[] args) throws Exception {
    int rows = args.length > 0 ? Integer.parseInt(args[0]) : 300_000;
    List<String> cases =
        args.length > 1
            ? List.of(args).subList(1, args.length)
            : List.of("decode", "copy", "json", "stream", "report", "backlog", "rounds");
    try (MySqlServer server = MySqlServer.start("--innodb-buffer-pool-size=1G");
        Flink flink = Flink.create()) {
      for (String name : cases) {
        try (Database db = server.createDatabase().grant(Scripts.PRIVILEGES)) {
          switch (name) {
            case "decode" -> DecodingBench.run(rows);
            case "copy" -> sixColumns(flink, db, rows);
            case "json" -> documents(flink, db, rows / 2);
            case "stream" -> new StreamBench(flink, db, rows, /* changelog= */ false).besideStock();
            case "changes" -> new StreamBench(flink, db, rows, /* changelog= */ true).besideStock();
            case "report" -> report(flink, db);
            case "join" -> join(flink, db, rows);
            case "backlog" ->
                new StreamBench(flink, db, rows, /* changelog= */ false).inASmallHeap();
            case "rounds" -> RoundsBench.run(db, Math.min(200, rows));
            case "writes" -> WritesBench.run(db, rows);
            case "keys" -> new KeysBench(db, rows).run();
            default -> throw new IllegalArgumentException("No such case: " + name);
          }
        }
      }
    }
  }

  private static void sixColumns(Flink flink, Database db, int rows) {
    fill(
        db,
        "src (id BIGINT PRIMARY KEY, customer INT, name VARCHAR(40), amount DECIMAL(12, 2), note VARCHAR(100), created DATETIME(3))",
        rows,
        "n, MOD(n, 5000), CONCAT('name ', n), n / 100, MD5(n), TIMESTAMP '2026-01-02 00:00:00.123' + INTERVAL n SECOND");
    copy(
        "six columns",
        "customer INT, name STRING, amount DECIMAL(12, 2), note STRING, created TIMESTAMP(3)",
        flink,
        db,
        rows);
  }

  private static void documents(Flink flink, Database db, int rows) {
    fill(
        db,
        "src (id BIGINT PRIMARY KEY, doc JSON, body MEDIUMTEXT)",
        rows,
        "n, JSON_OBJECT('n', n, 'tag', MD5(n)), REPEAT(MD5(n), 4)");
    copy("JSON and MEDIUMTEXT", "doc STRING, body STRING", flink, db, rows);
  }

  private static void copy(String title, String fields, Flink flink, Database db, int rows) {
    db.execute("CREATE TABLE dst LIKE src");
    String columns = "id BIGINT PRIMARY KEY NOT ENFORCED, " + fields;
    String partitions =
        ", 'scan.partition.column' = 'id', 'scan.partition.num' = '2', 'scan.partition.lower-bound' = '1', 'scan.partition.upper-bound' = '%s'"
            .formatted(rows);
    // Without checkpoints, as in Flink's default configuration.
    Action stock =
        () ->
            flink
                .job()
                .withoutTestDefaults()
                .run(
                    () ->
                        Stock.on(db)
                            .table("src", columns, Stock.REWRITE, partitions)
                            .table("dst", columns, Stock.REWRITE, Stock.LARGE_BATCHES)
                            .start(COPY)
                            .await());
    Path script = Scripts.file("USE CATALOG mysql;" + COPY);
    new Benchmark(COPY + ", " + title + ", parallelism 2", rows)
        .rounds(2, 5)
        .reset(() -> db.execute("TRUNCATE dst"))
        .verify(() -> assertThat(checksum(db, "dst")).isEqualTo(checksum(db, "src")))
        .selfTimedPeer("stock connector, tuned", rows, () -> timeOfAGoodRun(stock, db))
        .peer("job-sql, defaults", () -> new Scripts(flink, db).run(script))
        .run();
  }

  /** A stock scan in partitions now and then closes the connection of its own next split. */
  private static Duration timeOfAGoodRun(Action run, Database db) {
    return Benchmark.firstSuccess(
        () -> {
          db.execute("TRUNCATE dst");
          return Benchmark.time(run);
        });
  }

  private static void join(Flink flink, Database db, int rows) {
    String columns = " (id BIGINT PRIMARY KEY, region INT, name VARCHAR(40), cents BIGINT)";
    fill(db, "checking" + columns, rows, "n, n % 100, CONCAT('name ', n), n");
    fill(db, "savings" + columns, rows, "n, n % 100, CONCAT('name ', n), 2 * n");
    db.execute("CREATE TABLE dst (region INT PRIMARY KEY, name VARCHAR(40), cents BIGINT)");
    String query =
        "SELECT c.region, MAX(s.name), SUM(c.cents + s.cents) FROM checking c JOIN savings s ON c.id = s.id GROUP BY c.region";
    String script =
        "USE CATALOG mysql; SET 'sql.one-snapshot' = '%s'; INSERT OVERWRITE dst " + query;
    Scripts scripts = new Scripts(flink, db);
    new Benchmark("A join of two tables, parallelism 2", rows)
        .rounds(1, 5)
        .reset(() -> db.execute("TRUNCATE dst"))
        .verify(() -> assertThat(db.table("dst")).hasSameRowsAs(db.query(query)))
        .peer("job-sql, a scan for each table", () -> scripts.run(script.formatted(false)))
        .peer("job-sql, one snapshot", () -> scripts.run(script.formatted(true)))
        .run();
  }

  /** Five tables with the keys and sizes of Sakila's. */
  private static void report(Flink flink, Database db) {
    int payments = 16_044;
    fill(
        db,
        "category (category_id INT PRIMARY KEY, name VARCHAR(25))",
        16,
        "n, CONCAT('kind ', n)");
    fill(db, "film_category (film_id INT PRIMARY KEY, category_id INT)", 1000, "n, 1 + n % 16");
    fill(
        db,
        "inventory (inventory_id INT PRIMARY KEY, film_id INT, store_id INT)",
        4581,
        "n, 1 + n % 1000, 1 + n DIV 7 % 2");
    fill(
        db,
        "rental (rental_id INT PRIMARY KEY, inventory_id INT)",
        payments,
        "n, 1 + n * 31 % 4581");
    fill(
        db,
        "payment (payment_id INT PRIMARY KEY, rental_id INT, amount DECIMAL(5, 2), payment_date DATETIME)",
        payments,
        "n, n, n % 12 + 0.99, TIMESTAMP '2005-05-24 00:00:00' + INTERVAL n * 220 SECOND");
    db.execute(
        "CREATE TABLE revenue (store_id INT, name VARCHAR(25), day DATE, amount DECIMAL(12, 2), PRIMARY KEY (store_id, name, day))");
    Path script = Scripts.file("USE CATALOG mysql; INSERT OVERWRITE revenue " + REVENUE);
    new Benchmark("The revenue report over five tables, one warm round", payments)
        .rounds(1, 3)
        .reset(() -> db.execute("TRUNCATE revenue"))
        .verify(() -> assertThat(db.table("revenue")).hasSameRowsAs(db.query(REVENUE)))
        .peer(
            "DELETE and INSERT ... SELECT in MySQL",
            () ->
                db.execute(
                    "BEGIN; DELETE FROM revenue; INSERT INTO revenue " + REVENUE + "; COMMIT"))
        .selfTimedPeer("job-sql --interval", payments, () -> secondRound(flink, db, script))
        .run();
  }

  /** From the end of the first round's job to the end of the second's, so planning counts. */
  private static Duration secondRound(Flink flink, Database db, Path script) {
    Scripts.Started run =
        new Scripts(flink, db).start(script, "--interval", "1ms", "--rounds", "2");
    run.job().awaitFinished();
    return Benchmark.time(() -> run.end().join());
  }

  /** Creates a table, and fills it with values that are made of n, from 1 to {@code rows}. */
  static void fill(Database db, String table, int rows, String values) {
    db.execute(
        """
        CREATE TABLE %s;
        INSERT INTO %s
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %s)
        SELECT %s FROM numbers"""
            .formatted(table, table.substring(0, table.indexOf(' ')), rows, values));
  }

  /** CHECKSUM TABLE differs between equal tables with a JSON column. */
  private static String checksum(Database db, String table) {
    List<String> columns = db.query("SHOW COLUMNS FROM " + table).column();
    return db.query(
            "SELECT SUM(CRC32(CONCAT_WS(',', %s))) FROM %s"
                .formatted(String.join(", ", columns), table))
        .text();
  }
}
