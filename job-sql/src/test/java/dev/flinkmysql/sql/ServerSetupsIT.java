package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Scripts on servers that are set up differently from a fresh MySQL. */
@FlinkMySqlTest
class ServerSetupsIT {
  @Test
  void aCopyIntoAViewOutlastsTheServersLimitOnQueries(Flink flink, Database db) {
    db.grant(Scripts.PRIVILEGES + ", SHOW VIEW")
        .execute(
            "CREATE TABLE numbers (n INT); INSERT INTO numbers VALUES (1), (2), (3)",
            "CREATE VIEW slow AS SELECT n FROM numbers WHERE SLEEP(0.4) = 0",
            "CREATE TABLE copy (n INT); CREATE VIEW target AS SELECT n FROM copy");
    db.setGlobal("max_execution_time", 1000).setGlobal("explain_format", "TREE");

    new Scripts(flink, db).run("USE CATALOG mysql;\nINSERT INTO target SELECT n FROM slow");

    assertThat(db.table("copy")).hasRows(row(1), row(2), row(3));
  }

  @Test
  @Tag(Tags.FAULTS)
  void twoSpellingsOfATableAreOneSinkWhereTheServerIgnoresLetterCase(Flink flink, Topic topic) {
    try (MySqlServer server = MySqlServer.start("--lower-case-table-names=1", MySqlServer.NO_TLS);
        Database db = server.createDatabase()) {
      db.grant(Scripts.PRIVILEGES).execute("CREATE TABLE Orders (id INT)");
      Scripts scripts = new Scripts(flink, db);
      String script =
          "USE CATALOG mysql;\nCREATE TEMPORARY TABLE news (id INT) %s;\nINSERT INTO Orders SELECT id FROM news"
              .formatted(Scripts.kafka(topic, "json"));
      topic.send("{\"id\": 1}");
      RunningJob first = scripts.start(Scripts.file(script)).job();
      assertThat(db.table("orders")).eventuallyHasRows(row(1));
      String savepoint = first.stopWithSavepoint();

      String respelled = script.replace("Orders", "orders");
      topic.send("{\"id\": 2}");
      RunningJob second =
          scripts
              .start(Scripts.file(respelled), "-Dexecution.state-recovery.path=" + savepoint)
              .job();
      assertThat(db.table("orders")).eventuallyHasRows(row(1), row(2));
      second.stopWithSavepoint();

      assertThat(scripts.refusal(script.replace("Orders", "ORDERS")))
          .contains("holds rows of this stream");
    }
  }
}
