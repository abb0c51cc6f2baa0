package dev.flinkmysql.join;

import dev.flinkmysql.testkit.Docs;
import org.junit.jupiter.api.Test;

class ReadmeTest {
  @Test
  void theOptionTableIsTheJobs() {
    Docs.assertOptionTable(JoinJob.JOB.command().optionTable());
  }
}
