package dev.flinkmysql.sql;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Tags;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the files in {@code cases/streams}. Plain Flink leaves wrong rows in each of them. */
@FlinkMySqlTest
class StreamCasesIT {
  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"lookup-total", "join-condition", "join-load-time"})
  void aTargetEqualsItsQueryOrTheScriptIsRefused(String name, Flink flink, Database db) {
    CaseFile.read("streams/" + name).run(flink, db);
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(
      strings = {
        "lookup-lost-delete",
        "mini-batch",
        "mini-batch-outer-join",
        "window-one-partition"
      })
  @Tag(Tags.FAULTS)
  void soItIsInTheOtherCases(String name, Flink flink, Database db) {
    CaseFile.read("streams/" + name).run(flink, db);
  }
}
