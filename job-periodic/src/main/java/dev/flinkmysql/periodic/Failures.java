package dev.flinkmysql.periodic;

import com.mysql.cj.exceptions.MysqlErrorNumbers;
import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.mysql.SqlErrors;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;

/** Tells the errors that need a person from those that a restart may cure. */
public final class Failures {
  /** Truncation, a bad value, a violated constraint; a missing table, column or privilege. */
  private static final Set<String> FATAL_CLASSES = Set.of("01", "22", "23", "42");

  private static final Set<Integer> FATAL_CODES =
      Set.of(
          MysqlErrorNumbers.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD,
          MysqlErrorNumbers.ER_NO_DEFAULT_FOR_FIELD,
          MysqlErrorNumbers.ER_CHECK_CONSTRAINT_VIOLATED,
          MysqlErrorNumbers.ER_WRONG_SRID_FOR_COLUMN);

  private Failures() {}

  public static RuntimeException of(SQLException e, String doing) {
    String state = Objects.toString(e.getSQLState(), "");
    boolean needsAPerson =
        FATAL_CODES.contains(e.getErrorCode())
            || FATAL_CLASSES.stream().anyMatch(state::startsWith);
    if (needsAPerson && !SqlErrors.isTransient(e)) {
      return stop(doing + " failed: " + e.getMessage() + ".", "Correct that");
    }
    return new IllegalStateException(doing + " failed", e);
  }

  /** The source keeps everything, and the first round of the next start compares everything. */
  public static Fatal stop(String problem, String cure) {
    return new Fatal(problem + "\n" + cure + ", then start the job again. No data is lost.");
  }
}
