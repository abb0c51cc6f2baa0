package dev.flinkmysql.twopc.connector;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.util.function.Consumer;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code 'connector' = 'mysql-2pc'} in a plain table environment. */
@FlinkMySqlTest
class MySql2pcIT {
  private static final String APPEND = "INSERT INTO log SELECT word FROM words";

  /** A word's row is updated once, and deleted when the word comes a third time. */
  private static final String CHANGE =
      "INSERT INTO rare SELECT word, COUNT(*) FROM words GROUP BY word HAVING COUNT(*) < 3";

  private Database db;
  private Topic topic;

  @BeforeEach
  void tables(Database database, Topic topic) {
    this.topic = topic;
    db =
        database.execute(
            """
            CREATE TABLE log (word VARCHAR(5));
            CREATE TABLE rare (word VARCHAR(9) PRIMARY KEY, n INT, id INT AUTO_INCREMENT UNIQUE)""");
  }

  @Test
  void appendsAndChangesArriveOnceThroughAFailure(Flink flink) {
    db.grant("SELECT, INSERT, UPDATE, DELETE, CREATE");
    topic.send("a", "b", "b", "too long");
    RunningJob job =
        flink
            .job()
            .manualCheckpoints()
            .start(
                env ->
                    declare(env)
                        .createStatementSet()
                        .addInsertSql(APPEND)
                        .addInsertSql(CHANGE)
                        .attachAsDataStream());
    Await.untilAsserted(
        () -> {
          job.checkpoint();
          assertThat(db.query("SELECT word, n FROM rare"))
              .hasRows(row("a", 1), row("b", 2), row("too long", 1));
        });
    String id = db.query("SELECT id FROM rare WHERE word = 'a'").text();
    long sent = job.metric("numRecordsSend");

    topic.send("a", "b");
    Await.until("rows in flight", () -> job.metric("numRecordsSend") >= sent + 5);
    flink.killTaskManager();

    Await.untilAsserted(
        () -> {
          job.checkpoint();
          assertThat(db.query("SELECT word, n FROM rare")).hasRows(row("a", 2), row("too long", 1));
          assertThat(db.table("log")).hasRows(row("a"), row("a"), row("b"), row("b"), row("b"));
        });
    assertThat(db.query("SELECT id FROM rare WHERE word = 'a'").text()).isEqualTo(id);
    assertThat(db.count("dead_letters")).isOne();
  }

  /** One writer gives the job graph that a text key had before it was written in parallel. */
  @Test
  @Tag(Tags.FAULTS)
  void theStateOfOneWriterAndItsMaterializerIsRestored(Flink flink) {
    db.grant("SELECT, INSERT, UPDATE, DELETE, CREATE");
    // The table's key is not the query's, so Flink keeps each key's rows in a materializer.
    String insert =
        "INSERT INTO rare %s SELECT MAX(word), COUNT(*) FROM words GROUP BY LOWER(word)";
    String oneWriter = insert.formatted("/*+ OPTIONS('sink.parallelism' = '1') */");
    topic.send("A", "B", "C", "D", "E", "F");
    RunningJob before = flink.start(env -> attach(env, oneWriter));
    assertThat(db.query("SELECT COUNT(*) FROM rare")).eventuallyHasRows(row(6));
    String savepoint = before.stopWithSavepoint();

    topic.send("a", "b", "c", "d", "e", "f");
    flink.job().restore(savepoint).start(env -> attach(env, insert.formatted("")));

    assertThat(db.query("SELECT GROUP_CONCAT(word, n ORDER BY word) FROM rare"))
        .eventuallyHasRows(row("a2,b2,c2,d2,e2,f2"));
    assertThat(db.query("SELECT COUNT(*) FROM sink_writers WHERE subtask >= 0").number()).isOne();
  }

  @Test
  @Tag(Tags.FAULTS)
  void theStateOfSeveralWritersIsRestoredOnTheOneOfATableThatRefersToItself(Flink flink) {
    db.grant("SELECT, INSERT, UPDATE, DELETE, CREATE")
        .execute("CREATE TABLE sizes (size INT PRIMARY KEY, n BIGINT, parent INT)");
    Consumer<StreamExecutionEnvironment> program =
        env -> {
          StreamTableEnvironment tables = declare(env);
          tables.executeSql(
"""
CREATE TABLE sizes (size INT PRIMARY KEY NOT ENFORCED, n BIGINT) WITH ('connector' = 'mysql-2pc',
  'url' = '%s', 'username' = '%s', 'password' = '%s', 'table-name' = 'sizes')"""
                  .formatted(db.url(), db.username(), db.password()));
          tables
              .createStatementSet()
              .addInsertSql(
                  "INSERT INTO sizes (size, n) SELECT CHAR_LENGTH(word), COUNT(*) FROM words GROUP BY CHAR_LENGTH(word)")
              .attachAsDataStream();
        };
    topic.send("a", "bb");
    RunningJob before = flink.start(program::accept);
    assertThat(db.query("SELECT SUM(n) FROM sizes")).eventuallyHasRows(row(2));
    String savepoint = before.stopWithSavepoint();

    db.execute("ALTER TABLE sizes ADD FOREIGN KEY (parent) REFERENCES sizes (size)");
    topic.send("c");
    flink.job().restore(savepoint).start(program::accept);

    assertThat(db.query("SELECT size, n FROM sizes")).eventuallyHasRows(row(1, 2), row(2, 1));
  }

  private void attach(StreamExecutionEnvironment env, String insert) {
    declare(env).createStatementSet().addInsertSql(insert).attachAsDataStream();
  }

  @Test
  void explainChecksAndCreatesNothing() {
    db.grant("SELECT, INSERT, UPDATE, CREATE");
    StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment();
    assertThatThrownBy(() -> declare(env).explainSql(APPEND))
        .hasStackTraceContaining("checkpoints");
    TableEnvironment tables = declare(env.enableCheckpointing(1000));

    String rarest =
        "INSERT INTO rare SELECT word, COUNT(*) AS n FROM words GROUP BY word ORDER BY n LIMIT 1";
    assertThatThrownBy(() -> tables.explainSql(rarest)).hasStackTraceContaining("GRANT DELETE");
    assertThatThrownBy(() -> tables.explainSql("INSERT INTO log SELECT MAX(word) FROM words"))
        .hasStackTraceContaining("needs a PRIMARY KEY");
    db.grant("DELETE");
    assertThat(tables.explainSql(APPEND) + tables.explainSql(CHANGE)).doesNotContain(db.password());
    assertThat(db.query("SHOW TABLES").column()).containsExactly("log", "rare");
  }

  private StreamTableEnvironment declare(StreamExecutionEnvironment env) {
    StreamTableEnvironment tables = StreamTableEnvironment.create(env);
    String with =
        "WITH ('connector' = 'mysql-2pc', 'url' = '%s', 'username' = '%s', 'password' = '%s'"
            .formatted(db.url(), db.username(), db.password());
    tables.executeSql("CREATE TABLE log (word STRING) " + with + ", 'table-name' = 'log')");
    tables.executeSql(
        "CREATE TABLE rare (word STRING PRIMARY KEY NOT ENFORCED, n BIGINT) "
            + with
            + ", 'table-name' = 'rare')");
    tables.executeSql(
        """
        CREATE TABLE words (word STRING) WITH ('connector' = 'kafka', 'topic' = '%s', 'format' = 'raw',
          'properties.bootstrap.servers' = '%s', 'scan.startup.mode' = 'earliest-offset')"""
            .formatted(topic.name(), topic.server().bootstrapServers()));
    return tables;
  }
}
