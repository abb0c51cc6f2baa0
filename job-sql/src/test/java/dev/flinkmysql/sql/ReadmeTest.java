package dev.flinkmysql.sql;

import dev.flinkmysql.testkit.Docs;
import org.junit.jupiter.api.Test;

class ReadmeTest {
  @Test
  void optionTableIsTheJobs() {
    Docs.assertOptionTable(SqlJob.COMMAND.optionTable());
  }
}
