package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Streaming INSERTs into MySQL, under both delivery guarantees. */
@FlinkMySqlTest
class StreamWritesIT {
  private Flink flink;
  private Database db;
  private Topic topic;

  @BeforeEach
  void servers(Flink flink, Database database) {
    this.flink = flink;
    db = database.grant("SELECT, INSERT, UPDATE, DELETE, CREATE");
  }

  @Test
  void everyKindOfTableGetsEachRowOnceThroughAFailure(Topic topic) {
    this.topic = topic;
    db.execute(
        """
        CREATE TABLE log (n INT); CREATE TABLE old_log LIKE log; CREATE TABLE at_once LIKE log;
        CREATE TABLE tokens (id CHAR(36) PRIMARY KEY, n INT);
        CREATE TABLE narrow (n TINYINT)""");
    RunningJob job =
        start(
            """
            SET 'execution.checkpointing.interval' = '1 h';
            CREATE TEMPORARY TABLE numbers (n INT) %s;
            CREATE TEMPORARY TABLE old_log (n INT) WITH ('connector.type' = 'jdbc',
              'connector.url' = '${mysql.url}', 'connector.table' = 'old_log');
            CREATE TEMPORARY TABLE declared (id STRING PRIMARY KEY NOT ENFORCED, n INT) %s;
            EXECUTE STATEMENT SET BEGIN
              INSERT INTO log SELECT n FROM numbers;
              INSERT INTO old_log SELECT n FROM numbers;
              INSERT INTO declared SELECT UUID(), n FROM numbers;
              INSERT INTO narrow SELECT n * 100 FROM numbers;
              INSERT INTO at_once %s SELECT n FROM numbers;
            END"""
                .formatted(kafka("json"), Scripts.jdbc("tokens"), hint("at-least-once")),
            "--accept-duplicates");
    topic.send("{\"n\": 1}");
    assertThat(db.table("at_once")).eventuallyHasRows(row(1));
    job.checkpoint();
    topic.send("{\"n\": 2}");
    assertThat(db.table("at_once")).eventuallyHasRows(row(1), row(2));
    assertThat(db.table("log")).eventuallyHasRows(row(1));

    flink.killTaskManager();

    assertThat(db.table("at_once")).eventuallyHasRows(row(1), row(2), row(2));
    job.checkpoint();
    for (String table : List.of("log", "old_log", "tokens")) {
      assertThat(db.query("SELECT n FROM " + table)).eventuallyHasRows(row(1), row(2));
    }
    assertThat(db.query("SELECT COUNT(*) FROM dead_letters")).eventuallyHasRows(row(1));
    assertThat(db.table("narrow")).hasRows(row(100));
  }

  @ParameterizedTest
  @ValueSource(strings = {"exactly-once", "at-least-once"})
  void anUpdateNeverDeletesAndKeysAndUniqueValuesMayChange(String guarantee, Topic topic) {
    this.topic = topic;
    List<String> parents = List.of("filtered", "joined", "nested");
    for (String table : parents) {
      db.execute(
          """
          CREATE TABLE %1$s (k VARCHAR(9) PRIMARY KEY, v VARCHAR(9), note VARCHAR(9));
          CREATE TABLE %1$s_child (k VARCHAR(9), FOREIGN KEY (k) REFERENCES %1$s (k) ON DELETE CASCADE)"""
              .formatted(table));
    }
    db.execute("CREATE TABLE copy (id INT PRIMARY KEY, nick VARCHAR(9) UNIQUE)");
    start(
        """
        CREATE TEMPORARY TABLE people (id INT PRIMARY KEY NOT ENFORCED, team STRING, nick STRING) %s;
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO copy %2$s SELECT id, nick FROM people;
          INSERT INTO filtered %2$s (k, v) SELECT team, nick FROM people WHERE id = 2 AND nick <> 'z';
          INSERT INTO joined %2$s (k, v) SELECT a.team, b.nick FROM (SELECT * FROM people WHERE id = 2) a
            LEFT JOIN people b ON b.id = a.id + 1;
          INSERT INTO nested %2$s (k, v) SELECT team, MAX(nick)
            FROM (SELECT team, id, MAX(nick) AS nick FROM people WHERE id = 2 GROUP BY team, id) GROUP BY team;
        END"""
            .formatted(kafka("canal-json"), hint(guarantee)));
    topic.sendTo(0, canal("INSERT", 2, "x", null), canal("INSERT", 7, "w", null));
    for (String table : parents) {
      Await.until(table, () -> db.count(table) == 1);
      db.execute(
          "UPDATE %s SET note = 'kept'; INSERT INTO %<s_child VALUES ('red')".formatted(table));
    }

    topic.sendTo(
        0,
        canal("UPDATE", 2, "y", "{\"nick\": \"x\"}"),
        canal("INSERT", 1, "x", null),
        canal("UPDATE", 3, "w", "{\"id\": 7}"));

    assertThat(db.table("copy")).eventuallyHasRows(row(1, "x"), row(2, "y"), row(3, "w"));
    assertThat(db.table("filtered")).eventuallyHasRows(row("red", "y", "kept"));
    assertThat(db.table("joined")).eventuallyHasRows(row("red", "w", "kept"));
    assertThat(db.table("nested")).eventuallyHasRows(row("red", "y", "kept"));
    parents.forEach(table -> assertThat(db.count(table + "_child")).as(table).isOne());
  }

  @Test
  void textKeysAreWrittenInParallelAndMayChangeTheirSpelling(Topic topic) {
    this.topic = topic;
    db.execute(
        """
        CREATE TABLE once (nick VARCHAR(9) PRIMARY KEY, id INT); CREATE TABLE direct LIKE once;
        CREATE TABLE czech (nick VARCHAR(9) COLLATE utf8mb4_cs_0900_ai_ci PRIMARY KEY, id INT);
        CREATE TABLE tree (nick VARCHAR(9) PRIMARY KEY, boss VARCHAR(9), FOREIGN KEY (boss) REFERENCES tree (nick));
        CREATE TABLE connections (id BIGINT);
        CREATE TRIGGER noted BEFORE INSERT ON direct FOR EACH ROW INSERT INTO connections VALUES (CONNECTION_ID())""");
    RunningJob job =
        start(
            """
            CREATE TEMPORARY TABLE people (id INT PRIMARY KEY NOT ENFORCED, team STRING, nick STRING) %s;
            EXECUTE STATEMENT SET BEGIN
              INSERT INTO once SELECT nick, id FROM people;
              INSERT INTO direct %s SELECT nick, id FROM people;
              INSERT INTO czech SELECT nick, id FROM people;
              INSERT INTO tree (nick) SELECT nick FROM people;
            END"""
                .formatted(kafka("canal-json"), hint("at-least-once")));
    List<String> before = List.of("alice", "bob", "strasse", "rene", "aesop", "max", "李雷", "zoe");
    List<String> after = List.of("ALICE", "Bob", "straße", "René", "æsop", "ｍａｘ", "韩梅梅", "ZOË");
    String names = "SELECT GROUP_CONCAT(nick ORDER BY id) FROM ";
    for (int id = 0; id < before.size(); id++) {
      topic.sendTo(0, canal("INSERT", id, before.get(id), null));
    }
    for (String table : List.of("once", "direct")) {
      assertThat(db.query(names + table)).eventuallyHasRows(row(String.join(",", before)));
    }
    assertThat(db.query("SELECT COUNT(DISTINCT id) FROM connections")).hasRows(row(2));

    for (int id = 0; id < before.size(); id++) {
      String old = "{\"nick\": \"%s\"}".formatted(before.get(id));
      topic.sendTo(0, canal("UPDATE", id, after.get(id), old));
    }

    for (String table : List.of("once", "direct", "czech")) {
      assertThat(db.query(names + table)).eventuallyHasRows(row(String.join(",", after)));
    }
    assertThat(job.restarts()).isZero();
    String subtasks =
        "SELECT SUBSTRING_INDEX(sink, ' ', -1), COUNT(DISTINCT subtask) FROM sink_markers GROUP BY 1";
    assertThat(db.query(subtasks))
        .eventuallyHasRows(row("once", 2), row("czech", 1), row("tree", 1));
  }

  @Test
  void aKeyThatChangesLeavesNoOldRowAndAPlainTotalNeedsNoDelete(Topic topic) {
    this.topic = topic;
    db.execute(
        "CREATE TABLE by_count (n BIGINT PRIMARY KEY, word VARCHAR(9)); CREATE TABLE by_word (word VARCHAR(9) PRIMARY KEY, n BIGINT)",
        "REVOKE DELETE ON * FROM " + db.username());
    Stream.of("by_count", "sink_markers", "sink_writers", "sink_staging")
        .forEach(table -> db.grant("CREATE, DELETE", table));
    start(
        """
        CREATE TEMPORARY TABLE words (word STRING) %s;
        INSERT INTO by_count SELECT COUNT(*), word FROM words GROUP BY word;
        INSERT INTO by_word SELECT word, COUNT(*) FROM words GROUP BY word"""
            .formatted(kafka("json")));

    for (int n = 1; n <= 2; n++) {
      topic.send("{\"word\": \"tea\"}");
      assertThat(db.table("by_count")).eventuallyHasRows(row(n, "tea"));
      assertThat(db.table("by_word")).eventuallyHasRows(row("tea", n));
    }
  }

  @Test
  void outagesAndAlteredTablesCostTimeButNoRow(Topic topic) {
    waitsThrough("exactly-once", topic);
  }

  @Test
  @Tag(Tags.FAULTS)
  void soTheyDoAtLeastOnce(Topic topic) {
    waitsThrough("at-least-once", topic);
  }

  private void waitsThrough(String guarantee, Topic topic) {
    this.topic = topic;
    db.execute("CREATE TABLE t (id INT PRIMARY KEY, amount DECIMAL(10, 4))");
    RunningJob job =
        start(
            "CREATE TEMPORARY TABLE s (id INT, amount DECIMAL(10, 4)) %s; INSERT INTO t %s SELECT * FROM s"
                .formatted(kafka("json"), hint(guarantee)));
    List<List<String>> faults =
        List.of(
            List.of("ALTER TABLE t ADD harmless INT", ""),
            List.of("SET GLOBAL read_only = ON", "SET GLOBAL read_only = OFF"),
            List.of("RENAME TABLE t TO away", "RENAME TABLE away TO t"),
            List.of("ALTER TABLE t ADD c INT NOT NULL", "ALTER TABLE t DROP c"));
    db.setGlobal("read_only", 0); // Puts it back after a failed test too.

    for (List<String> fault : faults) {
      int id = faults.indexOf(fault);
      long retries = job.metric("retries");
      db.execute(fault.get(0));
      topic.send("{\"id\": %s, \"amount\": 1.2345}".formatted(id));
      if (!fault.get(1).isEmpty()) {
        Await.until("a retry after " + fault.get(0), () -> job.metric("retries") > retries);
        db.execute(fault.get(1));
      }
      assertThat(db.query("SELECT amount FROM t WHERE id = ?", id))
          .eventuallyHasRows(row("1.2345"));
    }

    db.execute("DELETE FROM t; ALTER TABLE t MODIFY amount DECIMAL(10, 2)");
    topic.send("{\"id\": 9, \"amount\": 1.2345}");
    // Under either guarantee, the value is fitted to the column as it is now, as by an INSERT.
    assertThat(db.query("SELECT id, amount FROM t")).eventuallyHasRows(row(9, "1.23"));
    assertThat(job.restarts()).isZero();
  }

  @Test
  void planningCreatesNothingAndNamesWhatIsMissing(Topic topic) {
    this.topic = topic;
    db.execute("CREATE TABLE t (n INT); CREATE TABLE plain (n INT) ENGINE = MyISAM");
    Scripts scripts = new Scripts(flink, db);
    String source = "USE CATALOG mysql; CREATE TEMPORARY TABLE s (n INT) " + kafka("json") + ";";

    assertThat(
            scripts.refusal(
                source + "INSERT INTO t SELECT * FROM s; INSERT INTO plain SELECT * FROM s"))
        .contains("MyISAM", "'at-least-once'");
    assertThat(
            scripts.refusal(source + "INSERT INTO t " + hint("at-least-once") + " SELECT * FROM s"))
        .contains("sink.delivery-guarantee", "--accept-duplicates");
    db.grant("CREATE TEMPORARY TABLES");
    assertThat(scripts.refusal(source + "INSERT OVERWRITE t SELECT * FROM s"))
        .contains("INSERT OVERWRITE runs in batch mode");
    assertThat(db.query("SHOW TABLES").column()).containsExactly("plain", "t");
  }

  private RunningJob start(String script, String... args) {
    return new Scripts(flink, db)
        .start(Scripts.file("USE CATALOG mysql;" + script), args)
        .job()
        .awaitRunning();
  }

  private String kafka(String format) {
    return Scripts.kafka(topic, format);
  }

  private static String hint(String guarantee) {
    return "/*+ OPTIONS('sink.delivery-guarantee' = '%s', 'sink.buffer-flush.interval' = '50ms') */"
        .formatted(guarantee);
  }

  private static String canal(String type, int id, String nick, String old) {
    return "{\"type\": \"%s\", \"data\": [{\"id\": %s, \"team\": \"red\", \"nick\": \"%s\"}], \"old\": %s}"
        .formatted(type, id, nick, old == null ? "null" : "[" + old + "]");
  }
}
