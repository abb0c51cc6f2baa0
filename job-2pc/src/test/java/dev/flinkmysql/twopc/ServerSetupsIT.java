package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlProxy;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.sink.Target;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The job on servers that are set up differently from a fresh MySQL. */
@FlinkMySqlTest
class ServerSetupsIT {
  @ParameterizedTest(name = "write-ahead {0}")
  @ValueSource(booleans = {true, false})
  void aServerWithoutAutocommitGetsEachRowOnce(
      boolean writeAhead, Database db, Topic topic, Flink flink) {
    OneTable table =
        OneTable.create(
            Scenario.grant(db), topic, flink, "id INT", "--sink.write-ahead=" + writeAhead);
    db.setGlobal("autocommit", 0);
    topic.send("{\"id\": 1}", "{\"id\": 2}");

    table.start(flink.job().noRestarts(), "--kafka.bounded").awaitFinished();

    assertThat(db.table("t")).hasRows(row(1), row(2));
  }

  @Test
  @Tag(Tags.FAULTS)
  void eachRowIsStoredOnceWhenTheFirstOfTwoHostsComesBack(Database db, Topic topic, Flink flink) {
    db.grant(Scenario.PRIVILEGES).execute("CREATE TABLE t (id INT)");
    try (MySqlProxy first = new MySqlProxy(db.server())) {
      first.answerLogins(login -> 1040);
      String url = db.url().replace("//", "//" + first.address() + ",") + "?failOverReadOnly=false";
      RunningJob job = startAt(url, db, topic, flink);
      topic.send("{\"id\": -1}");
      Await.until("the first row", () -> db.count("t") == 1);

      first.answerLogins(login -> 0);
      topic.send(200_000, id -> "{\"id\": " + id + "}");

      assertThat(db.query("SELECT COUNT(*), COUNT(DISTINCT id) FROM t"))
          .eventuallyHasRows(row(200_001, 200_001));
      assertThat(first.logins()).as("sessions that moved to the first host").isZero();
      assertThat(job.restarts()).isZero();
    }
  }

  @Test
  void theJobWaitsForAProxyThatHasNoBackend(Database db, Topic topic, Flink flink) {
    db.grant(Scenario.PRIVILEGES).execute("CREATE TABLE t (id INT)");
    try (MySqlProxy proxy = new MySqlProxy(db.server())) {
      startAt(proxy.url(db), db, topic, flink);
      topic.send("{\"id\": 1}");
      Await.until("the first row", () -> db.count("t") == 1);

      proxy.answerLogins(login -> login <= 6 ? 2003 : 0);
      db.killJobConnections();
      topic.send("{\"id\": 2}");

      assertThat(db.table("t")).eventuallyHasRows(row(1), row(2));
      assertThat(proxy.logins()).isGreaterThan(6);
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void twoSpellingsOfATableAreOneSinkWhereTheServerIgnoresLetterCase(Topic topic, Flink flink) {
    try (MySqlServer server = MySqlServer.start("--lower-case-table-names=1", MySqlServer.NO_TLS);
        Database db = server.createDatabase()) {
      db.grant(Scenario.PRIVILEGES).execute("CREATE TABLE Orders (id INT)");
      for (String spelling : List.of("Orders", "orders", "ORDERS")) {
        topic.send("{\"id\": 1}", "{\"id\": \"no number\"}");
        String[] args = db.args(topic.args("--kafka.bounded", "--target.table", spelling));
        flink.start(env -> ExactlyOnceJob.JOB.define(env, List.of(args))).awaitFinished();
      }

      assertThat(db.count("orders")).isEqualTo(3);
      assertThat(db.count("dead_letters")).isEqualTo(3);
      assertThat(db.query("SELECT DISTINCT sink FROM sink_writers"))
          .hasRows(row(topic.name() + ">Orders"));
    }
  }

  @Test
  void twoTablesThatDifferOnlyInLetterCaseAreTwoSinks(Database db, Topic topic, Flink flink) {
    db.grant(Scenario.PRIVILEGES);
    topic.send("{\"id\": 1}");
    for (String table : List.of("Orders", "orders")) {
      // On macOS the second statement finds the first table, and the two names are one sink.
      db.execute("CREATE TABLE IF NOT EXISTS " + table + " (id INT)");
      String[] args = db.args(topic.args("--kafka.bounded", "--target.table", table));
      flink.start(env -> ExactlyOnceJob.JOB.define(env, List.of(args))).awaitFinished();

      assertThat(db.table(table)).hasRows(row(1));
    }
  }

  @Test
  void anUpsertLeavesAGeneratedKeyToMySqlAndFillsAnInvisibleColumnThatAFieldNames(
      Database db, @Partitions(1) Topic topic, Flink flink) {
    db.setGlobal("sql_generate_invisible_primary_key", "ON");
    OneTable table = OneTable.create(db, topic, flink, "id INT UNIQUE, note CHAR(1) INVISIBLE");
    topic.send(
        "{\"id\": 1, \"note\": \"a\"}",
        "{\"id\": 2, \"note\": \"b\", \"my_row_id\": 1}",
        "{\"id\": 1, \"note\": \"c\"}");

    table.runToTheEnd("--sink.mode=upsert");

    assertThat(db.query("SELECT id, note FROM t")).hasRows(row(1, "c"), row(2, "b"));
  }

  @Test
  void aProgramsRowsHaveValuesForInvisibleColumnsOnlyIfItNamesThem(Database db) {
    db.setGlobal("sql_generate_invisible_primary_key", "ON").grant("INSERT");
    db.execute("CREATE TABLE t (id INT, note CHAR(1) INVISIBLE)");
    MySql mysql = MySql.of(db.url(), db.username(), db.password());

    assertThat(Target.require(mysql, "t", List.of()).columns())
        .extracting(Column::name)
        .containsExactly("id");
    assertThat(Target.require(mysql, "t", List.of("note", "my_row_id")).columns()).hasSize(2);
  }

  private static RunningJob startAt(String url, Database db, Topic topic, Flink flink) {
    String[] args =
        topic.args(
            "--target.table=t",
            "--mysql.url=" + url,
            "--mysql.username=" + db.username(),
            "--mysql.password=" + db.password());
    return flink.start(env -> ExactlyOnceJob.JOB.define(env, List.of(args)));
  }
}
