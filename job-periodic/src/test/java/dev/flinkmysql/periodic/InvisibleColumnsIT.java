package dev.flinkmysql.periodic;

import static dev.flinkmysql.periodic.RefusalsIT.refusal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Invisible columns, and a server that adds one as the key of every table that has none. */
@FlinkMySqlTest
class InvisibleColumnsIT {
  private static final String NO_GENERATED_KEY = "SET sql_generate_invisible_primary_key = OFF; ";

  private Database source;
  private Database target;
  private Flink flink;
  private Scenario from;
  private Scenario to;

  @BeforeEach
  void generateKeys(Database source, Database target, Flink flink) {
    this.source = source;
    this.target = target;
    this.flink = flink;
    from = Scenario.create(source).addUsers(1, 3);
    to = new Scenario(target);
    source.grant("ALTER", target.name() + ".*").setGlobal("sql_generate_invisible_primary_key", 1);
  }

  @Test
  void keysComeAndGoInTheSource() {
    source.execute(
        "CREATE TABLE visit SELECT id, name FROM user",
        NO_GENERATED_KEY + "CREATE TABLE log SELECT id, name FROM user",
        "ALTER TABLE user ADD note INT INVISIBLE DEFAULT 7");
    start();
    follow("DELETE FROM visit WHERE id = 1");
    assertThat(ExactRows.of(target, "visit")).hasSameRowsAs(ExactRows.of(source, "visit"));
    assertThat(ExactRows.of(target, "user")).hasSameRowsAs(ExactRows.of(source, "user"));

    follow("ALTER TABLE log ADD PRIMARY KEY (id)");
    follow(NO_GENERATED_KEY + "ALTER TABLE log DROP PRIMARY KEY; INSERT INTO log TABLE log");
    follow(NO_GENERATED_KEY + "ALTER TABLE visit DROP my_row_id; INSERT INTO visit TABLE visit");
    follow("ALTER TABLE log ADD my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY");
    follow("ALTER TABLE log DROP PRIMARY KEY, DROP my_row_id, ADD n INT AUTO_INCREMENT KEY");
    assertThat(Scenario.verify(from.allArgs(target))).last().isEqualTo("Equal: 3 of 3 tables.");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aColumnStaysInvisibleForAnAccountWithPrivilegesOnColumns() {
    source
        .execute("ALTER TABLE user ALTER age SET INVISIBLE")
        .execute("REVOKE ALL ON * FROM " + source.username())
        .grant("SELECT (id, name, age, update_time)", "user");
    start();

    follow("UPDATE user SET age = 9");
    follow("ALTER TABLE user ALTER age SET VISIBLE");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTargetOfTheUsersWithAGeneratedKeyIsRefusedWithAStatementThatWorks() {
    source.grant("TRIGGER", target.name() + ".*");
    target.execute("CREATE TABLE user SELECT * FROM " + source.name() + ".user LIMIT 0");

    to.obey(refusal(from.allArgs(target)));

    start("--rounds=1").awaitFinished();
    ExactRows.assertCopied(source, target);
  }

  @Test
  @Tag(Tags.FAULTS)
  void aServerThatHidesGeneratedKeysFromItsCatalog() {
    source
        .setGlobal("show_gipk_in_create_table_and_information_schema", 0)
        .execute(
            "CREATE TABLE visit SELECT id, name FROM user",
            NO_GENERATED_KEY + "CREATE TABLE log SELECT id, name FROM user");
    start();

    follow("DELETE FROM visit WHERE id = 1");
    follow("ALTER TABLE log ADD PRIMARY KEY (id)");
  }

  @Test
  @Tag(Tags.FAULTS)
  void anAnalysisBetweenTablesWithGeneratedKeys() {
    source
        .grant("TRIGGER")
        .execute(
            "CREATE TABLE people SELECT age FROM user",
            "CREATE TABLE user_stats (age_group INT, users BIGINT, average_age DECIMAL(14, 4))");

    flink.start(from.analysis("--source.table=people", "--rounds=2")).awaitFinished();

    assertThat(source.table("user_stats")).hasSameRowsAs(from.expectedUserStats());
  }

  /** SELECT * leaves invisible columns out, so it is equal only if the same ones are invisible. */
  private void follow(String change) {
    source.execute(change);
    to.awaitRounds(1);
    for (String table : ExactRows.tables(source)) {
      assertThat(target.table(table)).as(change).hasSameRowsAs(source.table(table));
    }
  }

  private RunningJob start(String... more) {
    return flink.start(Scenario.job(from.allArgs(target, more)));
  }
}
