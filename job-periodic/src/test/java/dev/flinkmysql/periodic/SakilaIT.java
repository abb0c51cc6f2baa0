package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.MySqlServer;
import dev.flinkmysql.testkit.Tags;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real database, between servers in different zones, by a JVM in a third. */
@FlinkMySqlTest
@Tag(Tags.SAKILA)
class SakilaIT {
  @Test
  void allTablesAreCopiedExactly(@TempDir Path directory) {
    try (MySqlServer east = MySqlServer.start("--default-time-zone=+08:00");
        MySqlServer west = MySqlServer.start("--default-time-zone=-03:30")) {
      Database source =
          east.createDatabase("sakila")
              .loadSakila()
              .loadResource("awkward-types.sql")
              .grant("SELECT");
      Database target = west.createDatabase().grant(Scenario.TARGET_PRIVILEGES);
      ChildProcess.Builder once =
          ChildProcess.binRun("periodic")
              .directory(directory)
              .jvmFlags("-Duser.timezone=America/New_York", "-Duser.language=tr")
              .env("JOB_TARGET_PASSWORD", target.password())
              .args(source.args("--source.table", "*", "--rounds", "1"))
              .args(
                  "--target.url",
                  target.url() + "?serverTimezone=UTC&useSSL=true&characterEncoding=utf8")
              .args("--target.username", target.username());

      once.run().awaitSuccess();

      assertThat(ExactRows.tables(source)).hasSize(16 + 1);
      ExactRows.assertCopied(source, target);
      assertThat(once.run().awaitSuccess().output()).contains("0 read, 0 written, 0 deleted");
    }
  }
}
