package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A retraction must take back the row that was emitted, whatever has changed since. */
@FlinkMySqlTest
class ChangelogsIT {
  private static final String COLUMNS =
      "id INT PRIMARY KEY NOT ENFORCED, customer INT, amount INT, pt AS PROCTIME()";
  private static final String LOOKUP =
      " FROM src o JOIN customers FOR SYSTEM_TIME AS OF o.pt c ON c.id = o.customer ";
  private static final String WIDE = "INSERT INTO wide SELECT o.id, c.city" + LOOKUP;
  private static final String COUNTS =
      "INSERT INTO counts SELECT c.city, COUNT(*)" + LOOKUP + "GROUP BY c.city;";
  private static final String STRATEGY =
      "SET 'table.optimizer.non-deterministic-update.strategy' = '%s';";

  private Database db;
  private Topic topic;
  private Scripts scripts;
  private OneTopic orders;

  @BeforeEach
  void tables(Flink flink, Database database, @Partitions(1) Topic topic) {
    db =
        database
            .grant(Scripts.PRIVILEGES)
            .execute(
                """
                CREATE TABLE customers (id INT PRIMARY KEY, city VARCHAR(9) NOT NULL);
                INSERT INTO customers VALUES (1, 'Oslo'), (2, 'Lima');
                CREATE TABLE wide (id INT PRIMARY KEY, city VARCHAR(9));
                CREATE TABLE counts (city VARCHAR(9) PRIMARY KEY, n BIGINT)""");
    this.topic = topic;
    scripts = new Scripts(flink, db);
    orders = new OneTopic(scripts, topic, COLUMNS, "debezium-json", "");
  }

  private static String order(int id, int customer) {
    return "{'id': %s, 'customer': %s, 'amount': 5, 'note': null}".formatted(id, customer);
  }

  private static String insert(int id, int customer) {
    return "{'op': 'c', 'after': %s}".formatted(order(id, customer));
  }

  private static String update(int id, int from, int to) {
    return "{'op': 'u', 'before': %s, 'after': %s}".formatted(order(id, from), order(id, to));
  }

  private static String delete(int id, int customer) {
    return "{'op': 'd', 'before': %s}".formatted(order(id, customer));
  }

  private void move(String city) {
    db.update("UPDATE customers SET city = ? WHERE id = 1", city);
  }

  /** The query uses only the customer, so the three orders reach the lookup as equal rows. */
  @Test
  void ordersThatLookAlikeKeepTheirOwnCitiesThroughASavepoint() {
    RunningJob job = orders.start(COUNTS).job();
    orders.commit(job, insert(1, 1));
    move("Rome");
    orders.commit(job, insert(2, 1));
    move("Bern");
    orders.commit(job, insert(3, 1));
    orders.declare("note STRING, " + COLUMNS);

    job =
        orders
            .start(COUNTS, OneTopic.from(job.stopWithSavepoint()), "-Dparallelism.default=3")
            .job();
    orders.commit(job, delete(2, 1));

    assertThat(db.table("counts")).hasRows(row("Oslo", 1), row("Bern", 1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "TRY_RESOLVE"})
  @Tag(Tags.FAULTS)
  void anUpdateThatStopsMatchingDeletesItsRow(String strategy) {
    RunningJob job =
        orders.start((strategy.isEmpty() ? "" : STRATEGY.formatted(strategy)) + WIDE).job();
    orders.commit(job, insert(1, 1), insert(2, 1), update(1, 1, 99), update(2, 1, 2));

    assertThat(db.table("wide")).hasRows(row(2, "Lima"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aRowFromBeforeTheStreamsStartIsStillDeleted() {
    db.execute("INSERT INTO wide VALUES (1, 'Oslo')");

    orders.commit(orders.start(WIDE).job(), delete(1, 1), insert(2, 2));

    assertThat(db.table("wide")).hasRows(row(2, "Lima"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aChangelogThatEndsIsMendedToo() {
    orders =
        new OneTopic(
            scripts, topic, COLUMNS, "debezium-json", ", 'scan.bounded.mode' = 'latest-offset'");
    orders.send(insert(1, 1), insert(2, 2), update(1, 1, 99));

    scripts.run(orders.script(WIDE));

    assertThat(db.table("wide")).hasRows(row(2, "Lima"));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aBetterRowReplacesTheOldOneOfATopOne() {
    orders = new OneTopic(scripts, topic, "id INT, customer INT", "json", "");
    String insert =
        """
        INSERT INTO counts SELECT 'all', SUM(id) FROM
        (SELECT id, ROW_NUMBER() OVER (PARTITION BY customer ORDER BY id) AS place FROM src) WHERE place = 1""";

    orders.commit(orders.start(insert).job(), order(5, 1), order(3, 1), order(10, 2));

    assertThat(db.table("counts")).hasRows(row("all", 13));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aJoinWithVersionsIsRefusedUnlessItsDeletesGoByKey() {
    String columns =
        "id INT PRIMARY KEY NOT ENFORCED, customer INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts";
    orders = new OneTopic(scripts, topic, columns, "debezium-json", "");
    String insert =
        "INSERT INTO wide SELECT o.id, CAST(v.customer AS STRING) FROM src o %s JOIN src FOR SYSTEM_TIME AS OF o.ts v ON v.id = o.%s";

    assertThatThrownBy(() -> orders.start(insert.formatted("", "customer")))
        .hasMessageContainingAll("Refusal", "versioned table", "Leave out FOR SYSTEM_TIME");
    orders.start(insert.formatted("LEFT", "id")).job().awaitRunning();
  }

  @Test
  @Tag(Tags.FAULTS)
  void aJoinWithoutVersionsTakesTheNewestRow() {
    String insert =
        "INSERT INTO wide SELECT o.id, CAST(v.customer AS STRING) FROM src o JOIN src v ON v.id = o.customer";

    orders.commit(orders.start(insert).job(), insert(1, 7), insert(2, 1), update(1, 7, 8));

    assertThat(db.table("wide")).hasRows(row(2, "8"));
  }

  /** This is the way on for the lookup after a join, which is refused below. */
  @Test
  @Tag(Tags.FAULTS)
  void aLookupBeforeAJoinTakesBackWhatItHasEmitted() {
    String insert =
        """
        INSERT INTO counts SELECT a.city, COUNT(*) FROM (
          SELECT o.amount, c.city FROM src o JOIN customers FOR SYSTEM_TIME AS OF o.pt c ON c.id = o.customer
        ) a JOIN src b ON a.amount = b.id GROUP BY a.city""";
    RunningJob job = orders.start(insert).job();
    orders.commit(job, insert(5, 1), insert(6, 1));
    assertThat(db.table("counts")).hasRows(row("Oslo", 2));

    move("Rome");
    orders.commit(job, insert(7, 1), delete(6, 1));

    assertThat(db.table("counts")).hasRows(row("Oslo", 1), row("Rome", 1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aMemoryIsDroppedOnRequestAndNeverByAnEdit() {
    String withoutKey = COLUMNS.replace("PRIMARY KEY NOT ENFORCED", "");
    orders.declare(withoutKey + ", place BIGINT METADATA FROM 'offset' VIRTUAL");
    RunningJob job = orders.start(COUNTS).job();
    orders.commit(job, insert(1, 1), insert(2, 1));
    move("Rome");
    orders.commit(job, delete(1, 1));
    assertThat(db.table("counts")).hasRows(row("Oslo", 1));
    String state = OneTopic.from(job.stopWithSavepoint());

    orders.declare("note STRING, " + withoutKey);
    assertThatThrownBy(() -> orders.start(COUNTS, state)).hasMessageContaining("LookupMemory");

    orders.commit(orders.start(STRATEGY.formatted("IGNORE") + COUNTS, state).job(), insert(3, 2));
    assertThat(db.table("counts")).hasRows(row("Oslo", 1), row("Lima", 1));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTopOneThatCannotBeCorrectedRunsOnlyOnRequest() {
    db.execute("CREATE TABLE log (id INT)");
    orders = new OneTopic(scripts, topic, "id INT, customer INT, pt AS PROCTIME()", "json", "");
    String first =
        "(SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s) AS place FROM src) WHERE place = 1";
    String inserts =
        "EXECUTE STATEMENT SET BEGIN INSERT INTO log SELECT id FROM %s; INSERT INTO wide SELECT customer, CAST(id AS STRING) FROM %s; END;"
            .formatted(first.formatted("id", "pt"), first.formatted("customer", "id"));
    String wayOn = "SET 'sql.correct-top-one' = 'false';";
    assertThatThrownBy(() -> orders.start(inserts)).hasMessageContainingAll("ROW_NUMBER", wayOn);

    RunningJob job = orders.start(wayOn + inserts).job();
    orders.commit(job, order(5, 1), order(3, 1));

    assertThat(db.table("wide")).hasRows(row(1, "3"));

    job.cancel();
    db.execute("DELETE FROM wide; DELETE FROM log");
    String separate = inserts.replace("EXECUTE STATEMENT SET BEGIN", "").replace("END;", "");
    orders.start(separate, "--fresh");
    Await.untilAsserted(() -> assertThat(db.table("wide")).hasRows(row(1, "3")));
    Await.untilAsserted(() -> assertThat(db.table("log")).hasRows(row(5), row(3)));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aVersionedTableIsNotGivenTheOldRowsThatAnotherJoinNeeds() {
    orders.declare(
        "id INT PRIMARY KEY NOT ENFORCED, customer INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts");
    String script =
        """
        CREATE TEMPORARY TABLE copy LIKE src;
        CREATE TEMPORARY TABLE clicks (id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) %s;
        EXECUTE STATEMENT SET BEGIN
        INSERT INTO wide SELECT c.id, CAST(v.customer AS STRING) FROM clicks c JOIN %%s FOR SYSTEM_TIME AS OF c.ts v ON v.id = c.id;
        INSERT INTO wide SELECT a.id, CAST(b.customer AS STRING) FROM src a LEFT JOIN src b ON b.id = a.id AND a.ts < b.ts;
        END;"""
            .formatted(Scripts.kafka(topic, "json"));

    assertThatThrownBy(() -> orders.start(script.formatted("src")))
        .hasMessageContaining("Declare the table twice");
    orders.start(script.formatted("copy")).job().awaitRunning();
  }

  /** The cache answers the first half of the update, while the second half waits for a lock. */
  @Test
  @Tag(Tags.FAULTS)
  void aCheckpointWaitsForBothHalvesOfAnUpdate() throws SQLException {
    String cached =
        "customers /*+ OPTIONS('lookup.cache' = 'PARTIAL', 'lookup.partial-cache.expire-after-write' = '1 h') */";
    String script = WIDE.replace("customers", cached) + "WHERE o.amount > 0";
    RunningJob job = orders.start(script, "-Dexecution.checkpointing.interval=1d").job();
    orders.commit(job, insert(1, 1));
    db.execute(
        """
        CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES wide (id) ON DELETE CASCADE);
        INSERT INTO child VALUES (1)""");

    CompletableFuture<String> checkpoints;
    try (Connection connection = db.connect();
        Statement lock = connection.createStatement()) {
      lock.execute("LOCK TABLES customers WRITE");
      orders.send(update(1, 1, 2));
      Await.until("the lookup", () -> db.hasSessionIn("Waiting for table metadata lock"));
      checkpoints =
          CompletableFuture.supplyAsync(job::checkpoint).thenApply(one -> job.checkpoint());
      Await.until("a checkpoint to wait or to end", () -> checkpoints.isDone() || lookupDrains());
    }
    checkpoints.join();
    orders.commit(job);

    assertThat(db.table("wide")).hasRows(row(1, "Lima"));
    assertThat(db.table("child")).hasRows(row(1));
  }

  private static boolean lookupDrains() {
    return Thread.getAllStackTraces().values().stream()
        .flatMap(Arrays::stream)
        .anyMatch(call -> call.getMethodName().equals("waitInFlightInputsFinished"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO counts SELECT DATE_FORMAT(CURRENT_TIMESTAMP, 'yyyy'), COUNT(*) FROM src GROUP BY DATE_FORMAT(CURRENT_TIMESTAMP, 'yyyy')",
        """
        INSERT INTO counts SELECT c.city, COUNT(*) FROM (SELECT a.customer, PROCTIME() AS pt FROM src a JOIN src b ON a.amount = b.id) o
        JOIN customers FOR SYSTEM_TIME AS OF o.pt c ON c.id = o.customer GROUP BY c.city"""
      })
  @Tag(Tags.FAULTS)
  void aPlanThatCannotBeMendedRunsOnlyOnRequest(String insert) {
    assertThatThrownBy(() -> orders.start(insert))
        .hasMessageContainingAll("Refusal", "test.sql:2", STRATEGY.formatted("IGNORE"));

    RunningJob job = orders.start(STRATEGY.formatted("IGNORE") + insert).job();
    orders.commit(job, insert(5, 1));

    assertThat(db.query("SELECT n FROM counts")).hasRows(row(1));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SET 'table.exec.state.ttl' = '1 h';" + COUNTS,
        "INSERT INTO counts SELECT /*+ STATE_TTL('src' = '1 h') */ 'all', COUNT(*) FROM src GROUP BY customer"
      })
  @Tag(Tags.FAULTS)
  void aStateTtlNamesTheTargetsThatItCanMakeWrong(String statements) {
    try (ConsoleLines console = new ConsoleLines()) {
      orders.start("INSERT INTO wide SELECT id, 'none' FROM src;" + statements);

      assertThat(console.await("state TTL")).contains("can make counts wrong");
    }
  }
}
