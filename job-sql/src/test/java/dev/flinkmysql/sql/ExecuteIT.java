package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A script on the command line. */
@FlinkMySqlTest
class ExecuteIT {
  private static final String SCRIPT =
      """
      CREATE TABLE t (n INT, who STRING) WITH ('connector' = 'jdbc', 'url' = '${mysql.url}',
        'table-name' = 't', 'username' = 'other_${mysql.username}', 'password' = 'p4ssw0rd');
      INSERT OVERWRITE t PARTITION (who = '${who}') VALUES (1), (2);
      SELECT SUM(n) * 14 FROM t;
      """;

  private Database db;

  @BeforeEach
  void secondAccount(Database database) {
    db = database.grant("SELECT");
    db.execute(
        "CREATE TABLE t (n INT, who VARCHAR(9))",
        "CREATE USER other_%1$s IDENTIFIED BY 'p4ssw0rd'; GRANT %2$s ON * TO other_%1$s"
            .formatted(db.username(), Scripts.PRIVILEGES));
  }

  @Test
  void binRunTakesStatementsAndShowsTheirPasswordsNowhere(@TempDir Path folder) throws IOException {
    String script = SCRIPT + "INSERT INTO t VALUES (3, 'far too long')";
    try (ChildProcess run = ChildProcess.binRun("sql").directory(folder).args(args(script)).run()) {
      assertThat(run.awaitExit()).as(run.output()).isOne();
      assertThat(run.output())
          .contains(
              "--execute:3: ",
              "(who = 'O''Brien'): 2 written, 0 deleted",
              "| 42 ",
              "--execute:5: MySQL rejected")
          .doesNotContain("w0rd");
    }
    assertThat(db.table("t")).hasRows(row(1, "O'Brien"), row(2, "O'Brien"));
    try (Stream<Path> files = Files.walk(folder)) {
      assertThat(files.filter(Files::isRegularFile))
          .isNotEmpty()
          .allSatisfy(file -> assertThat(file).content().doesNotContain("w0rd"));
    }
  }

  @Test
  void aScriptMustComeFromOnePlace() {
    for (List<String> args :
        List.of(List.<String>of(), List.of("--file=a.sql", "--execute=SELECT 1"))) {
      assertThatThrownBy(() -> SqlJob.run(SqlJob.COMMAND.parse(args), System.out))
          .isInstanceOf(Refusal.class)
          .hasMessageContaining("either --file PATH or --execute");
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void underFlinkRun() {
    try (FlinkCluster cluster = FlinkCluster.start();
        ChildProcess client = cluster.run(args(SCRIPT))) {
      assertThat(client.awaitSuccess().output())
          .contains("--execute:3: ", "2 written, 0 deleted", "| 42 ");
      assertThat(client.output() + cluster.jobManager().output()).doesNotContain("w0rd");
    }
  }

  private String[] args(String script) {
    return db.args("--execute", script, "--var.who", "O'Brien");
  }
}
