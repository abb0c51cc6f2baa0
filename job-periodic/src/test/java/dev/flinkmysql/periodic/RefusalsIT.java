package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.util.List;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the job refuses before it starts. Where it offers a statement, that must be the cure. */
@FlinkMySqlTest
class RefusalsIT {
  private Database db;
  private Scenario scenario;

  @BeforeEach
  void createUsers(Database db) {
    this.db = db;
    scenario = Scenario.create(db).addUsers(1, 3);
  }

  @ParameterizedTest(name = "{1}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          ALTER TABLE user_copy DROP age                             | lacks the column `age`
          ALTER TABLE user_copy MODIFY name VARCHAR(39)              | `name` varchar(39)
          ALTER TABLE user_copy MODIFY name VARCHAR(40) CHARSET gbk  | could change or reject
          ALTER TABLE user_copy MODIFY age INT UNSIGNED              | `age` int unsigned
          ALTER TABLE user_copy MODIFY age INT NOT NULL              | `age` int NOT NULL
          ALTER TABLE user_copy MODIFY update_time DATETIME          | `update_time` datetime
          ALTER TABLE user_copy MODIFY id INT                        | differs in type or collation
          ALTER TABLE user_copy ADD own INT NOT NULL                 | `own` has no default
          ALTER TABLE user_copy DROP PRIMARY KEY                     | lacks the key (`id`)
          ALTER TABLE user_copy ENGINE = MyISAM                      | InnoDB
          CREATE TRIGGER t BEFORE INSERT ON user_copy FOR EACH ROW SET NEW.age = 0       | DROP TRIGGER
          """)
  void anUnfitTarget(String change, String cause) {
    db.grant("TRIGGER").execute("CREATE TABLE user_copy LIKE user", change);

    assertRefusedUntilCured(cause);
  }

  @Test
  void aMissingPrivilegeOnTheBookkeepingDoesNotMakeTheTargetForeign(Flink flink) {
    flink.start(scenario.mirror("--rounds=1")).awaitFinished();
    db.execute("REVOKE DELETE ON * FROM " + db.username());
    db.grant("DELETE", "user_copy");

    assertThat(refusal(scenario.mirrorArgs()))
        .contains("GRANT DELETE")
        .doesNotContain("foreign-rows");
  }

  @Test
  void aTargetKeyOfAnotherCollation() {
    db.grant("TRIGGER")
        .execute(
            "ALTER TABLE user DROP PRIMARY KEY, ADD PRIMARY KEY (name)",
            "CREATE TABLE user_copy LIKE user",
            "ALTER TABLE user_copy MODIFY name VARCHAR(40) COLLATE utf8mb4_bin");

    assertRefusedUntilCured("differs in type or collation");
  }

  @Test
  void anExistingTargetWhoseTriggersTheAccountCannotSee() {
    db.execute("CREATE TABLE user_copy LIKE user");

    assertRefusedUntilCured("must see that it has no triggers");
  }

  @Test
  void aSourceWithNoKeyWhoseTargetMustKeepItsRows() {
    db.execute("ALTER TABLE user DROP PRIMARY KEY, ADD UNIQUE (name)");
    assertThat(refusal(scenario.mirrorArgs("--target.foreign-rows=keep"))).contains("has no key");
  }

  @Test
  void anAnalysisWithoutTemporaryTables() {
    db.execute("REVOKE CREATE TEMPORARY TABLES ON * FROM " + db.username());
    assertThat(refusal(scenario.analysisArgs())).contains("GRANT CREATE TEMPORARY TABLES ON");
  }

  @Test
  void aMissingPrivilege() {
    db.execute("REVOKE DELETE ON * FROM " + db.username());

    assertThat(refusal(scenario.mirrorArgs())).contains("GRANT DELETE, CREATE ON");
  }

  @Test
  void aCursorWithNoIndex() {
    db.execute("ALTER TABLE user ADD edited DATETIME");

    assertRefusedUntilCured("needs an index", "--cursor.column", "edited");
  }

  @Test
  void aTargetThatIsTheSourceUnderAnotherSpellingOfTheHost() {
    String url = "jdbc:mysql://LocalHost:" + db.server().port() + "/" + db.name();

    assertThat(refusal(scenario.mirrorArgs("--target.table", "user", "--target.url", url)))
        .contains("both a source and a target");
    assertThat(refusal(scenario.analysisArgs("--target.table", "user")))
        .contains("both a source and a target");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --source.table=users      | users does not exist
          --source.table=,          | matches no table
          --cursor.column=age       | must be a TIMESTAMP or DATETIME
          --cursor.column=edited    | No source table has
          --chunk.rows=0            | from 1 to 100000
          --rounds=0                | rounds must be 1 or more
          --interval=60             | needs a unit
          --analysis=sales          | not a valid analysis
          """)
  void aWrongOption(String option, String cause) {
    assertThat(refusal(scenario.mirrorArgs(option))).contains(cause);
    assertThat(ExactRows.tables(db)).containsExactly("user");
  }

  @Test
  void aKeyOnAPrefixBesideAnotherUniqueKey() {
    db.grant("TRIGGER")
        .execute(
            "CREATE TABLE page (path VARCHAR(99), n INT, PRIMARY KEY (path(9)))",
            "CREATE TABLE user_copy LIKE page",
            "ALTER TABLE user_copy ADD UNIQUE (n)");

    assertThat(refusal(scenario.mirrorArgs("--source.table=page"))).contains("key on a prefix");
  }

  private void assertRefusedUntilCured(String cause, String... more) {
    String message = refusal(scenario.mirrorArgs(more));
    assertThat(message).contains(cause);

    scenario.obey(message);
    assertThatNoException().isThrownBy(() -> check(scenario.mirrorArgs(more)));
  }

  static String refusal(String... args) {
    Refusal refusal = catchThrowableOfType(Refusal.class, () -> check(args));
    assertThat(refusal).as("a refusal").isNotNull();
    return refusal.getMessage();
  }

  private static void check(String... args) throws Exception {
    PeriodicJob.JOB.define(new StreamExecutionEnvironment(), List.of(args));
  }
}
