package dev.flinkmysql.periodic;

import static dev.flinkmysql.periodic.RefusalsIT.refusal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ConsoleLines;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlProxy;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The servers change under the job: another one answers, or one takes no writes for a while. */
@FlinkMySqlTest
class ServersIT {
  private static MySqlServer other;

  @BeforeAll
  static void startAnotherServer() {
    other = MySqlServer.start(MySqlServer.NO_TLS);
  }

  @AfterAll
  static void stopIt() {
    other.close();
  }

  @Test
  void aSourceAddressThatLeadsToAnotherServerDeletesNothing(
      Database source, Database target, Flink flink) throws IOException {
    Scenario scenario = Scenario.create(source).addUsers(1, 1_000);
    try (Database empty = twinOf(source);
        MySqlProxy address = new MySqlProxy(source.server())) {
      Scenario.create(empty);
      String[] args = scenario.allArgs(target, "--mysql.url=" + address.url(source));
      RunningJob job = flink.start(Scenario.job(args));
      new Scenario(target).awaitRounds(1);

      address.moveTo(other);

      assertThat(job.awaitFailure())
          .hasStackTraceContaining("The source's address")
          .hasStackTraceContaining("leads to another server");
      assertThat(target.count("user")).isEqualTo(1_000);
      assertThat(refusal(args)).contains("belongs to another source");
    }
  }

  @Test
  @Tag(Tags.FAULTS)
  void aTargetAddressThatLeadsToAnotherServerWritesNothingThere(
      Database source, Database target, Flink flink) throws IOException {
    Scenario scenario = Scenario.create(source).addUsers(1, 10);
    target.grant(Scenario.TARGET_PRIVILEGES);
    try (Database wrong = twinOf(target);
        MySqlProxy address = new MySqlProxy(target.server())) {
      RunningJob job =
          flink.start(
              scenario.mirror(
                  "--target.url=" + address.url(target),
                  "--target.username=" + target.username(),
                  "--target.password=" + target.password()));
      new Scenario(target).awaitRounds(1);

      address.moveTo(other);

      assertThat(job.awaitFailure()).hasStackTraceContaining("The target's address");
      assertThat(ExactRows.tables(wrong)).isEmpty();
    }
  }

  @Test
  void aTargetThatInheritsThePasswordInheritsTls(Flink flink) {
    try (MySqlServer withTls = MySqlServer.start()) {
      Database source = withTls.createDatabase();
      Database plain = twinOf(source);
      Scenario scenario = Scenario.create(source).addUsers(1, 10);
      String targetUrl = "--target.url=" + plain.url();
      assertThat(
              refusal(
                  scenario.mirrorArgs(
                      targetUrl, "--mysql.url=" + source.url() + "?sslMode=REQUIRED")))
          .contains("SSL Connection required");

      flink.start(scenario.mirror(targetUrl, "--rounds=1")).awaitFinished();
      assertThat(plain.count("user_copy")).isEqualTo(10);
    }
  }

  @Test
  void aReadOnlyTargetIsAnOutageThatIsNamed(Database db, Flink flink) {
    Scenario scenario = Scenario.create(db).addUsers(1, 10);
    try (ConsoleLines console = new ConsoleLines()) {
      flink.start(scenario.mirror());
      scenario.awaitRounds(1);

      db.setGlobal("read_only", 1).execute("DELETE FROM user WHERE id = 1");
      assertThat(console.await("Retrying")).contains("--read-only");
      db.setGlobal("read_only", 0);

      scenario.awaitConverged();
    }
  }

  /** An empty database on the other server, with the same name and account. */
  private static Database twinOf(Database db) {
    return other
        .createDatabase(db.name())
        .execute(
            "CREATE USER %s IDENTIFIED BY '%s'".formatted(db.username(), db.password()),
            "GRANT ALL ON * TO " + db.username());
  }
}
