package dev.flinkmysql.sql.lessons;

import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/** Lesson 3: a table becomes a DataStream, of new rows or of changes. */
public final class AppendAndChangelog {
  private AppendAndChangelog() {}

  public static void main(String[] args) throws Exception {
    Lesson.COMMAND.run(
        args,
        options -> {
          Lesson lesson = Lesson.on(options);
          printFilter(lesson.tables());
          lesson.env().execute("filter");
          printTotals(lesson.tables());
          lesson.env().execute("totals");
        });
  }

  /** A filter never takes a row back, so its result is an append stream: every row is +I. */
  private static void printFilter(StreamTableEnvironment tables) {
    Table lowCodes =
        tables.sqlQuery("SELECT code, name, score FROM student2 WHERE TRY_CAST(code AS INT) < 10");
    tables.toDataStream(lowCodes).print("filter");
  }

  /**
   * A sum changes with each score: -U withdraws the old total and +U gives the new one.
   * toDataStream would refuse this table.
   */
  private static void printTotals(StreamTableEnvironment tables) {
    Table totals =
        tables.sqlQuery("SELECT name, SUM(CAST(score AS BIGINT)) FROM student2 GROUP BY name");
    tables.toChangelogStream(totals).print("totals");
  }
}
