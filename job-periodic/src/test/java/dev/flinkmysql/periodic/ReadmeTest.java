package dev.flinkmysql.periodic;

import dev.flinkmysql.testkit.Docs;
import org.junit.jupiter.api.Test;

class ReadmeTest {
  @Test
  void theOptionTableIsTheJobs() {
    Docs.assertOptionTable(PeriodicJob.JOB.command().optionTable());
  }
}
