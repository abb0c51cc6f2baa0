package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.FailureText;
import dev.flinkmysql.sql.dialect.ReservedWords;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.tables.UnknownWriteOutcome;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** Turns Flink's chain of exceptions into {@code file:line: cause}. */
final class Errors {
  private static final int MOST_LINES = 8;
  private static final String TIME_ATTRIBUTE =
      """

      A time attribute is a column with a WATERMARK. In a UNION ALL, each side needs one, of the same type. For a MySQL table, declare:
        CREATE TEMPORARY TABLE history (event_time AS CAST(its_column AS TIMESTAMP(3)), WATERMARK FOR event_time AS event_time) LIKE its_table;""";

  private Errors() {}

  static String explain(Statement statement, Throwable failure) {
    String cause = "";
    Optional<Integer> offset = Optional.empty();
    for (Throwable t : FailureText.chain(failure)) {
      if (t instanceof Refusal || t instanceof Fatal || t instanceof UnknownWriteOutcome) {
        String message = String.valueOf(t.getMessage());
        return message.startsWith(statement.file() + ":")
            ? message
            : statement.place() + ": " + message;
      }
      if (t instanceof SQLException) {
        return statement.place() + ": MySQL: " + String.valueOf(t.getMessage()).split("\n", 2)[0];
      }
      cause = Objects.toString(t.getMessage(), cause.isEmpty() ? t.toString() : cause);
      Optional<Integer> cited = statement.offsetCitedIn(cause);
      offset = cited.isPresent() ? cited : offset;
    }
    String brief =
        Statement.withoutPositions(cause.split("Was expecting", 2)[0])
            .lines()
            .filter(line -> !line.isBlank())
            .limit(MOST_LINES)
            .collect(Collectors.joining("\n"));
    String hint =
        offset
            .flatMap(at -> ReservedWords.behind(statement, at, brief))
            .map("%n%1$s is a reserved word. As a name it needs backticks: `%1$s`."::formatted)
            .orElse(brief.contains("time attribute") ? TIME_ATTRIBUTE : "");
    return statement.place(offset.orElse(0))
        + ": "
        + FailureText.wrongSetup(failure).orElse(brief + hint);
  }
}
