package dev.flinkmysql.sql;

import static dev.flinkmysql.sql.LessonsIT.EXAMPLES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkCluster;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The packaged jar on a real Flink distribution. */
@FlinkMySqlTest
@Tag(Tags.DIST)
class DistributionIT {
  @Test
  void aScriptOfSeveralJobsRunsInApplicationMode(Database db) {
    LessonsIT.createTables(db);
    String script = EXAMPLES.resolve("2-students.sql").toString();
    try (FlinkCluster cluster = FlinkCluster.startApplication(db.args("--file", script))) {
      cluster.job();
      assertThat(db.table("student_total")).eventuallyHasRows(LessonsIT.TOTALS);
    }
  }
}
