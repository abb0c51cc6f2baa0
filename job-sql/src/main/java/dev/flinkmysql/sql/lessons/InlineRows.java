package dev.flinkmysql.sql.lessons;

import static org.apache.flink.table.api.Expressions.$;
import static org.apache.flink.table.api.Expressions.call;
import static org.apache.flink.table.api.Expressions.row;

import java.util.concurrent.ExecutionException;
import org.apache.flink.table.api.TableEnvironment;

/** Lesson 1 with the Table API: the same rows and function as examples/1-inline-rows.sql. */
public final class InlineRows {
  private InlineRows() {}

  public static void main(String[] args) throws Exception {
    Lesson.COMMAND.run(args, options -> insert(Lesson.on(options).tables()));
  }

  private static void insert(TableEnvironment tables)
      throws ExecutionException, InterruptedException {
    tables
        .fromValues(row("hello", 1, "Leeaaa"), row("你好", 2, "王小明同学"), row("smile", 3, "a😀bc"))
        // Names are plain strings here, so reserved words need no backticks.
        .as("value", "count", "name")
        .select($("value"), $("count"), call("sub_string", $("name"), 0, 3))
        // This submits the job. Without await(), main would end before the rows are written.
        .executeInsert("my_sink")
        .await();
  }
}
