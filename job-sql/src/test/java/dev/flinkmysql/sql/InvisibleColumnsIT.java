package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A server that gives each table without a primary key the invisible column my_row_id. */
@FlinkMySqlTest
class InvisibleColumnsIT {
  private Database db;
  private Scripts scripts;

  @BeforeEach
  void createTables(Flink flink, Database database) {
    db = database.grant(Scripts.PRIVILEGES).setGlobal("sql_generate_invisible_primary_key", "ON");
    db.execute(
        "CREATE TABLE today (item VARCHAR(9), note VARCHAR(9) INVISIBLE DEFAULT 'none', n INT)",
        "CREATE TABLE archive LIKE today",
        "INSERT INTO today (item, note, n) VALUES ('tea', 'hot', 1), ('cake', 'sweet', 2)",
        "INSERT INTO archive VALUES ('old', 0)");
    scripts = new Scripts(flink, db);
  }

  @Test
  void aCopyAppendsTheVisibleColumns() {
    scripts.run("USE CATALOG mysql;\nINSERT INTO archive SELECT * FROM today");

    assertThat(db.query("SELECT item, note, n FROM archive"))
        .hasRows(row("old", "none", 0), row("tea", "none", 1), row("cake", "none", 2));
  }

  @Test
  void anInsertWritesTheInvisibleColumnsThatItLists() {
    scripts.run(
        """
        USE CATALOG mysql;
        INSERT INTO archive (item, note) SELECT item, note FROM today WHERE my_row_id = 2;
        INSERT INTO archive (my_row_id, n) VALUES (1, 7);
        INSERT INTO archive SELECT * FROM today WHERE my_row_id = 1;
        """);

    assertThat(db.query("SELECT item, note, n FROM archive"))
        .hasRows(row("old", "none", 7), row("cake", "sweet", null), row("tea", "none", 1));
  }

  @Test
  void aStarLeavesOutAnInvisibleColumnThatIsTheTablesLast() {
    db.execute("CREATE TABLE t (n INT PRIMARY KEY, last INT INVISIBLE)", "INSERT t VALUES (1)");

    assertThat(Scripts.rows(scripts.run("USE CATALOG mysql; SELECT * FROM t WHERE `last` IS NULL")))
        .containsExactly(row(1));
  }

  @Test
  void aStarLeavesOutAnInvisibleColumnThatTheQueryNamesElsewhere() {
    db.execute("CREATE TABLE twice (n INT)", "INSERT INTO twice VALUES (1), (1)");
    for (String query :
        List.of(
            "SELECT * FROM today WHERE my_row_id > 1",
            "SELECT note, t.*, my_row_id FROM today t ORDER BY t.my_row_id DESC LIMIT 1",
            "SELECT COUNT(*) FROM (SELECT DISTINCT * FROM twice WHERE my_row_id > 0) d")) {
      assertThat(Scripts.rows(scripts.run("USE CATALOG mysql;\n" + query)))
          .as(query)
          .isEqualTo(db.query(query).rows());
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void viewsJoinsAndSubqueriesGiveWhatMySqlGives() {
    String view = "CREATE %s VIEW v AS SELECT *, my_row_id AS place FROM today";
    db.execute(view.formatted(""), "RENAME TABLE v TO in_mysql");
    for (String query :
        List.of(
            "SELECT * FROM v",
            "SELECT * FROM today a JOIN archive b ON a.my_row_id = b.my_row_id",
            "SELECT * FROM (SELECT *, note AS remark FROM today) t WHERE remark = 'hot'",
            "WITH w AS (SELECT * FROM today WHERE note <> '') SELECT * FROM w",
            "SELECT * FROM today WHERE my_row_id = 1 UNION ALL SELECT * FROM archive",
            "SELECT a.*, b.n FROM today a JOIN archive b USING (my_row_id)",
            "TABLE today")) {
      String script = "USE CATALOG mysql;\n" + view.formatted("TEMPORARY") + ";\n" + query;

      assertThat(Scripts.rows(scripts.run(script)))
          .as(query)
          .containsExactlyInAnyOrderElementsOf(
              db.query(query.replace("FROM v", "FROM in_mysql")).rows());
    }
  }

  @Test
  void widenedResultsFitATargetWhoseInvisibleColumnTheScriptNames() {
    scripts.run(
        """
        USE CATALOG mysql;
        INSERT INTO archive SELECT 'sum', SUM(n) FROM today WHERE note <> '';
        INSERT INTO archive SELECT 'avg', AVG(n) FROM today;
        INSERT INTO archive SELECT 'var', VAR_POP(n * 4) FROM today;
        """);

    assertThat(db.table("archive"))
        .hasRows(row("old", 0), row("sum", 3), row("avg", 2), row("var", 4));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStarKeepsItsPositionsAndTakesAnyName() {
    db.execute(
        "CREATE TABLE odd (`a b` INT, `x``y` INT INVISIBLE DEFAULT 1, c1 INT INVISIBLE, c2 INT)",
        "INSERT INTO odd VALUES (1, 2)");
    for (String query :
        List.of(
            "SELECT * FROM today WHERE my_row_id > 0 ORDER BY 1 LIMIT 1",
            "SELECT * FROM odd WHERE `x``y` = 1 AND c1 IS NULL")) {
      assertThat(Scripts.rows(scripts.run("USE CATALOG mysql;\n" + query)))
          .as(query)
          .isEqualTo(db.query(query).rows());
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aStarThatFlinkCannotWriteOutIsRefusedWithAWayOn() {
    String query =
        "USE CATALOG mysql;\nSELECT %s FROM today a JOIN today b USING (item) WHERE a.my_row_id = 1";

    assertThat(scripts.refusal(query.formatted("*"))).contains("test.sql:2: ", "List the columns");
    assertThat(Scripts.rows(scripts.run(query.formatted("a.item, b.n"))))
        .containsExactly(row("tea", 1));
  }

  @Test
  void aNaturalJoinThatWouldCompareAnInvisibleColumnIsRefusedWithAWayOn() {
    db.execute("INSERT INTO archive VALUES ('tea', 1)");
    String natural = "USE CATALOG mysql;\nSELECT t.n FROM today t NATURAL JOIN archive a";
    String named = " WHERE t.note = 'hot'";

    assertThat(scripts.refusal(natural + named)).contains("test.sql:2: ", "[note]", "JOIN ... ON");
    assertThat(Scripts.rows(scripts.run(natural))).containsExactly(row(1));
    String wayOn = natural.replace("NATURAL ", "") + " ON t.item = a.item AND t.n = a.n";
    assertThat(Scripts.rows(scripts.run(wayOn + named))).containsExactly(row(1));
  }

  @Test
  void aNaturalJoinOfOtherTablesRunsBesideAnInsertThatNamesAnInvisibleColumn() {
    db.execute(
        "CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE q LIKE p; CREATE TABLE shared LIKE p",
        "INSERT INTO p VALUES (1), (2); INSERT INTO q VALUES (2), (3)");

    scripts.run(
        """
        USE CATALOG mysql;
        EXECUTE STATEMENT SET BEGIN
        INSERT INTO shared SELECT p.id FROM p NATURAL JOIN q;
        INSERT INTO archive SELECT * FROM today WHERE note = 'hot';
        END""");

    assertThat(db.table("shared")).hasRows(row(2));
  }

  @Test
  void anOverwriteReplacesTheVisibleColumns() {
    scripts.run("USE CATALOG mysql;\nINSERT OVERWRITE archive SELECT * FROM today");

    assertThat(db.table("archive")).hasSameRowsAs(db.table("today"));
    assertThat(db.query("SELECT DISTINCT note FROM archive")).hasRows(row("none"));
  }

  @Test
  void exampleFiveRuns(Topic topic) {
    db.load(ExamplesIT.EXAMPLES.resolve("mysql-tables.sql"));
    topic.send(
        """
        {"id": 7, "at": 1767323045000, "buyer": {"email": "ann@example.com"},
         "items": [{"sku": "TEA", "quantity": 2}]}""");

    scripts.start(ExamplesIT.EXAMPLES.resolve("5-nested-orders.sql"), ExamplesIT.kafka(topic));

    assertThat(db.query("SELECT my_row_id, order_id, city, amount FROM order_lines"))
        .eventuallyHasRows(row(1, 7, "Oslo", "7.00"));
  }
}
