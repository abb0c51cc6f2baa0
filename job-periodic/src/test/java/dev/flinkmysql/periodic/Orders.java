package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Query;
import java.time.Duration;
import java.util.stream.Stream;

/** The benchmark's table of six columns, {@code orders}, and its target, {@code copy}. */
record Orders(Database db, long rows) {
  private static final long ROWS_PER_INSERT = 100_000;

  static Orders create(Database db, long rows, int noteBytes) {
    db.grant(Scenario.TARGET_PRIVILEGES + ", TRIGGER")
        .execute(
            """
            CREATE TABLE orders (
              id BIGINT PRIMARY KEY, customer VARCHAR(40), note VARCHAR(2000), quantity INT,
              amount DECIMAL(12, 2), update_time TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
              KEY (update_time));
            CREATE TABLE copy LIKE orders
            """);
    for (long done = 0; done < rows; done += ROWS_PER_INSERT) {
      db.execute(
          "SET sql_log_bin = 0",
          """
          INSERT INTO orders SELECT n, CONCAT('customer ', n %% 9973), RPAD(n, %d, MD5(n)), n %% 17,
            n %% 99991 / 100, FROM_UNIXTIME(1600000000 + n) FROM %s ORDER BY n
          """
              .formatted(
                  noteBytes, Scenario.numbers(done + 1, Math.min(rows, done + ROWS_PER_INSERT))));
    }
    return new Orders(db, rows);
  }

  /** The job's arguments. Options that are not given keep their defaults. */
  String[] args(String... more) {
    return db.args(
        Stream.concat(Stream.of("--source.table=orders", "--target.table=copy"), Stream.of(more))
            .toArray(String[]::new));
  }

  void emptyTheCopy() {
    db.execute("TRUNCATE copy");
    forgetRounds();
  }

  /** MySQL makes the copy, unless an earlier case has left one. */
  void fillTheCopy() {
    if (db.count("copy") != rows) {
      db.execute(
          "SET sql_log_bin = 0; TRUNCATE copy; INSERT INTO copy SELECT * FROM orders",
          "FLUSH TABLES orders, copy FOR EXPORT; UNLOCK TABLES");
    }
  }

  void forgetRounds() {
    db.execute("DROP TABLE IF EXISTS flink_periodic_rounds");
  }

  void assertCopied() {
    assertThat(db.count("copy")).isEqualTo(rows);
    assertThat(checksum("copy")).isNotNull().isEqualTo(checksum("orders"));
  }

  Query ledger(String columns) {
    return new Scenario(db).ledger(columns);
  }

  Duration lastRound() {
    return Duration.ofMillis(
        ledger("TIMESTAMPDIFF(MICROSECOND, started_at, finished_at) DIV 1000").number());
  }

  /** MySQL's own, which shares nothing with the job's. */
  private String checksum(String table) {
    return db.query("CHECKSUM TABLE " + table).rows().get(0).get(1);
  }
}
