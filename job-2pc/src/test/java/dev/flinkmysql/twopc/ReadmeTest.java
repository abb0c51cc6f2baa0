package dev.flinkmysql.twopc;

import dev.flinkmysql.testkit.Docs;
import org.junit.jupiter.api.Test;

class ReadmeTest {
  @Test
  void listsTheJobsOptions() {
    Docs.assertOptionTable(ExactlyOnceJob.JOB.command().optionTable());
  }
}
