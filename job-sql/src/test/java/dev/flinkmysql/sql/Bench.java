package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.BenchSuite.Kind.DEFAULT;
import static dev.flinkmysql.testkit.BenchSuite.Kind.DEFAULT_ONE_SIZE;
import static dev.flinkmysql.testkit.BenchSuite.Kind.NAMED;
import static dev.flinkmysql.testkit.BenchSuite.Kind.NAMED_ONE_SIZE;

import dev.flinkmysql.sql.formats.DecodingBench;
import dev.flinkmysql.testkit.BenchOrders;
import dev.flinkmysql.testkit.BenchOrders.Shape;
import dev.flinkmysql.testkit.BenchRun;
import dev.flinkmysql.testkit.BenchSuite;
import dev.flinkmysql.testkit.BenchTarget;
import dev.flinkmysql.testkit.BenchTrial;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Topic;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** {@code bin/bench sql}: scripts as whole processes, beside other ways to do the same work. */
public final class Bench {
  private static final int STREAM = 2_000_000;
  private static final int TABLE = 3_000_000;
  private static final int LOOKUPS = 400_000;
  private static final int STOCK_LOOKUPS = 40_000;
  private static final Duration NETWORK = Duration.ofMillis(1);
  private static final String STOCK = "Tuned stock connectors";
  private static final String OURS = "job-sql";
  private static final String TOTALS =
      "SELECT customer, COUNT(*), SUM(amount) FROM %s GROUP BY customer";
  private static final String LATEST =
      "(SELECT * FROM orders WHERE id IN (SELECT MAX(id) FROM orders GROUP BY customer)) AS o";
  private static final String ENRICH =
      """
      INSERT INTO enriched SELECT o.id, o.customer, o.amount, c.city FROM %s AS o
      LEFT JOIN input.customers FOR SYSTEM_TIME AS OF o.arrival AS c ON c.customer = o.customer""";

  /** A kind of table or network for the append and the copy. */
  private record Variant(String name, String title, Shape shape, Duration delay, int rows) {}

  private static final Variant PLAIN = new Variant("", "", Shape.PLAIN, Duration.ZERO, 0);
  private static final List<Variant> UNTUNED =
      List.of(
          new Variant("wide", "forty columns", Shape.WIDE, Duration.ZERO, 500_000),
          new Variant("text", "2 kB of text in each row", Shape.LONG_TEXT, Duration.ZERO, 200_000),
          new Variant(
              "indexes", "three secondary indexes", Shape.INDEXES, Duration.ZERO, 1_000_000),
          new Variant("random", "random text keys", Shape.RANDOM_KEYS, Duration.ZERO, 1_000_000),
          new Variant("1ms", "1 ms to MySQL", Shape.PLAIN, NETWORK, 1_000_000));

  private Bench() {}

  public static void main(String[] args) {
    BenchSuite suite = new BenchSuite("sql").warmUpWith("append", "copy");
    suite.add("insert", DEFAULT_ONE_SIZE, 1, "One INSERT ... VALUES", Bench::insert);
    suite.add("totals", DEFAULT, STREAM, "GROUP BY into a text key", Bench::totals);
    suite.add("updates", DEFAULT, STREAM, "Debezium's updates of skewed text keys", Bench::updates);
    suite.add("append", DEFAULT, STREAM, "JSON into an integer key", t -> append(t, PLAIN));
    suite.add("lookup", DEFAULT, LOOKUPS, "A lookup, 1 ms away", t -> lookup(t, STOCK_LOOKUPS));
    suite.add("copy", DEFAULT, TABLE, "A copy of six columns", t -> copy(t, PLAIN));
    suite.add("window", DEFAULT, STREAM, "Totals of tumbling windows", Bench::window);
    suite.add("changes", DEFAULT, STREAM, "A lookup on change events", Bench::lookupOnChanges);
    suite.add("history", DEFAULT, STREAM, "Totals of a topic and as much history", Bench::history);
    suite.add("rebuild", DEFAULT, STREAM, "A rebuild of outdated totals", Bench::rebuild);
    suite.add("report", DEFAULT, TABLE, "A report over two tables", Bench::report);
    suite.add("slice", DEFAULT, TABLE, "An overwrite of a third of the input", Bench::slice);
    suite.add(
        "cluster",
        BenchRun.distribution().isPresent() ? DEFAULT : NAMED,
        STREAM,
        "The append by flink run, on the distribution in FLINK_HOME",
        Bench::cluster);
    for (Variant v : UNTUNED) {
      suite.add("append-" + v.name(), NAMED, v.rows(), "Append, " + v.title(), t -> append(t, v));
      suite.add("copy-" + v.name(), NAMED, v.rows(), "Copy, " + v.title(), t -> copy(t, v));
    }
    suite.add(
        "lookup-all", NAMED, LOOKUPS, "The lookup, all of it for stock", t -> lookup(t, t.rows()));
    suite.add("snapshot", NAMED, TABLE, "The report, without its snapshot too", Bench::snapshot);
    suite.add("backlog", NAMED, 200_000, "Messages of 2 kB in a heap of 256 MB", Bench::backlog);
    suite.add(
        "rounds",
        NAMED_ONE_SIZE,
        200,
        "What a scheduled script holds after many rounds",
        t -> RoundsBench.run(database(t), Math.min(200, t.rows())));
    suite.add(
        "keys",
        NAMED_ONE_SIZE,
        5_000_000,
        "More keys than a heap of 512 MB holds",
        t -> new KeysBench(database(t), t.rows()).run());
    suite.add(
        "decode",
        NAMED_ONE_SIZE,
        300_000,
        "Messages to rows, on one thread",
        t -> DecodingBench.run(t.rows()));
    suite.run(args);
  }

  private static void insert(BenchTrial trial) {
    BenchTarget target =
        new BenchTarget(
            trial.orders(Shape.PLAIN, 1),
            "people",
            "id INT PRIMARY KEY, name VARCHAR(40)",
            "SELECT 1, 'Ada'");
    besideStock(trial, new BenchScript(target, "INSERT INTO people VALUES (1, 'Ada')"));
  }

  private static void totals(BenchTrial trial) {
    besideStock(trial, totalsOfTheTopic(trial.orders()));
  }

  private static void rebuild(BenchTrial trial) {
    BenchScript script = totalsOfTheTopic(trial.orders());
    script.target().startingWith("SELECT customer, 0, 0 FROM customers");
    trial.ours(OURS, script.target(), run -> script.ours(run).args("--rebuild"));
  }

  private static void history(BenchTrial trial) {
    String both =
        "(SELECT customer, amount FROM %s UNION ALL SELECT customer, amount FROM %s) AS o";
    alone(
        trial,
        totalsOf(
            trial.orders(),
            both.formatted("input.orders", "messages"),
            both.formatted("orders", "orders")));
  }

  private static BenchScript totalsOfTheTopic(BenchOrders orders) {
    return totalsOf(orders, "messages", "orders");
  }

  private static BenchScript totalsOf(BenchOrders orders, String inFlink, String inMySql) {
    String columns = "customer VARCHAR(40) PRIMARY KEY, n BIGINT, amount DECIMAL(20, 2)";
    return new BenchScript(
        new BenchTarget(orders, "totals", columns, TOTALS.formatted(inMySql))
            .completeWith(orders.last("customer")),
        "INSERT INTO totals " + TOTALS.formatted(inFlink));
  }

  private static void updates(BenchTrial trial) {
    String columns =
        """
        id BIGINT, customer VARCHAR(40) PRIMARY KEY, amount DECIMAL(12, 2), status VARCHAR(10),
        created DATETIME(3), note VARCHAR(100)""";
    BenchTarget target =
        new BenchTarget(trial.orders(), "latest", columns, "SELECT * FROM " + LATEST)
            .completeWith(trial.orders().last("customer"));
    besideStock(trial, new BenchScript(target, "INSERT INTO latest SELECT * FROM changes"));
  }

  private static void append(BenchTrial trial, Variant variant) {
    BenchOrders orders = trial.orders(variant.shape(), trial.rows());
    BenchScript script = appendOf(orders);
    script.target().behind(variant.delay());
    besideStock(trial, script);
    Topic topic = orders.messages();
    trial.peer(
        "A plain Java loop",
        script.target(),
        run ->
            run.java(BenchPeers.PlainLoop.class)
                .args(run.url(run.db()), run.db().username(), run.db().password())
                .args(topic.server().bootstrapServers(), topic.name()));
  }

  private static void cluster(BenchTrial trial) {
    BenchScript script = appendOf(trial.orders());
    trial.note("The cluster is up before the clock starts. Its CPU and memory count as the job's.");
    trial.ours("job-sql by flink run", script.target(), script::onACluster);
  }

  private static void backlog(BenchTrial trial) {
    BenchScript script = appendOf(trial.orders(Shape.LONG_TEXT, trial.rows()));
    trial.ours(
        OURS,
        script.target(),
        run -> script.ours(run).jvmFlags("-Xmx256m", "-XX:+ExitOnOutOfMemoryError"));
  }

  private static BenchScript appendOf(BenchOrders orders) {
    return new BenchScript(orders.log(), "INSERT INTO orders SELECT * FROM messages");
  }

  private static void lookup(BenchTrial trial, int mostForStock) {
    BenchScript stock = lookupOf(trial.orders(Shape.PLAIN, Math.min(trial.rows(), mostForStock)));
    if (trial.rows() > mostForStock) {
      trial.note(
          String.format(
              Locale.ROOT,
              "Stock gets only %,d of the %,d messages, and the ratio compares the rates. So its start"
                  + " weighs more than ours. The case lookup-all gives it every message.",
              mostForStock,
              trial.rows()));
    }
    trial.peer(STOCK, stock.target(), stock::stock);
    alone(trial, lookupOf(trial.orders()));
  }

  private static BenchScript lookupOf(BenchOrders orders) {
    BenchTarget target = enriched(orders, "orders", "id").behind(NETWORK);
    return new BenchScript(target, ENRICH.formatted("messages"));
  }

  private static void lookupOnChanges(BenchTrial trial) {
    BenchTarget target = enriched(trial.orders(), LATEST, "customer");
    alone(trial, new BenchScript(target, ENRICH.formatted("changes")));
  }

  private static BenchTarget enriched(BenchOrders orders, String rows, String key) {
    return new BenchTarget(
            orders,
            "enriched",
            "id BIGINT, customer VARCHAR(40), amount DECIMAL(12, 2), city VARCHAR(40), PRIMARY KEY (%s)"
                .formatted(key),
            "SELECT id, customer, amount, city FROM " + rows + " JOIN customers USING (customer)")
        .completeWith(orders.last(key));
  }

  /**
   * The last window stays open. The watermark follows the earlier of the partitions' last times.
   */
  private static void window(BenchTrial trial) {
    String start = "FROM_UNIXTIME(UNIX_TIMESTAMP(created) DIV 10 * 10)";
    String closed =
        """
        %s + INTERVAL 10.999 SECOND <= (SELECT created FROM orders ORDER BY id DESC LIMIT 1, 1)"""
            .formatted(start);
    BenchTarget target =
        new BenchTarget(
                trial.orders(),
                "windows",
                "began DATETIME, status VARCHAR(10), n BIGINT, amount DECIMAL(20, 2), PRIMARY KEY (began, status)",
                "SELECT %s AS began, status, COUNT(*), SUM(amount) FROM orders WHERE %s GROUP BY began, status"
                    .formatted(start, closed))
            .completeWith(
                "SELECT %s FROM orders WHERE %s ORDER BY id DESC LIMIT 1".formatted(start, closed));
    alone(
        trial,
        new BenchScript(
            target,
            """
            INSERT INTO windows SELECT window_start, status, COUNT(*), SUM(amount)
            FROM TABLE(TUMBLE(TABLE messages, DESCRIPTOR(created), INTERVAL '10' SECOND))
            GROUP BY window_start, window_end, status"""));
  }

  private static void copy(BenchTrial trial, Variant variant) {
    BenchOrders orders = trial.orders(variant.shape(), trial.rows());
    BenchTarget target = orders.copy().behind(variant.delay());
    besideStock(trial, new BenchScript(target, "INSERT INTO orders SELECT * FROM input.orders"));
    // The mirror needs the same key on both sides.
    if (variant.shape() != Shape.RANDOM_KEYS) {
      trial.ours(
          "job-periodic's mirror",
          target,
          run ->
              run.binRun("periodic", "--source.table=orders", "--rounds=1")
                  .args("--mysql.url", run.url(orders.db()), "--target.url", run.url(run.db())));
    }
    if (BenchRun.clientTools().isPresent()) {
      trial.peer("mysqldump piped to mysql", target, run -> run.dumpAndLoad(orders.db(), "orders"));
    } else {
      trial.note("mysqldump is left out, because it is neither on the PATH nor beside mysqld.");
    }
  }

  private static void report(BenchTrial trial) {
    alone(trial, reportOf(trial.orders(), ""));
  }

  private static void snapshot(BenchTrial trial) {
    BenchScript script = reportOf(trial.orders(), "SET 'sql.one-snapshot' = 'false'; ");
    trial.ours("job-sql, a scan for each table", script.target(), script::ours);
    report(trial);
  }

  private static BenchScript reportOf(BenchOrders orders, String settings) {
    String query =
        """
        SELECT c.city, o.status, CAST(o.created AS DATE), COUNT(*), SUM(o.amount)
        FROM input.orders AS o JOIN input.customers AS c ON c.customer = o.customer
        GROUP BY c.city, o.status, CAST(o.created AS DATE)""";
    String columns =
        """
        city VARCHAR(40), status VARCHAR(10), dt DATE, n BIGINT, amount DECIMAL(20, 2),
        PRIMARY KEY (city, status, dt)""";
    return new BenchScript(
        new BenchTarget(orders, "revenue", columns, query.replace("input.", "")),
        settings + "INSERT OVERWRITE revenue " + query);
  }

  /** The target starts with an outdated row for every tenth order, in each of its three slices. */
  private static void slice(BenchTrial trial) {
    String old = "SELECT status, id, customer, 0.00 FROM orders WHERE id % 10 = 0";
    String paid = "id, customer, amount FROM input.orders WHERE status = 'paid'";
    BenchTarget target =
        new BenchTarget(
                trial.orders(),
                "sales",
                "status VARCHAR(10), id BIGINT, customer VARCHAR(40), amount DECIMAL(12, 2), PRIMARY KEY (status, id)",
                old
                    + " AND status <> 'paid' UNION ALL SELECT status, "
                    + paid.replace("input.", ""))
            .startingWith(old);
    alone(
        trial,
        new BenchScript(
            target, "INSERT OVERWRITE sales PARTITION (status = 'paid') SELECT " + paid));
  }

  private static void besideStock(BenchTrial trial, BenchScript script) {
    trial.peer(STOCK, script.target(), script::stock);
    alone(trial, script);
  }

  private static void alone(BenchTrial trial, BenchScript script) {
    trial.ours(OURS, script.target(), script::ours);
  }

  private static Database database(BenchTrial trial) {
    return trial.own(trial.server().createDatabase()).grant(Scripts.PRIVILEGES);
  }
}
