package dev.flinkmysql.sql.script;

import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * A hand-written JDBC table as an INSERT should see it. Flink would turn a number that is too large
 * for a declared DECIMAL into NULL. With 38 digits the number reaches MySQL, which can reject it.
 *
 * @param table the name, without catalog and database
 */
@Internal
public record WideDecimals(String table, Statement ddl) {

  /** Empty unless the statement creates a JDBC table that has a DECIMAL column. */
  public static Optional<WideDecimals> of(Statement statement) {
    if (!statement.startsWith("CREATE")
        || !"jdbc".equals(statement.optionValues().get("connector"))) {
      return Optional.empty();
    }
    List<Token> tokens = statement.tokens();
    Statement wide = statement;
    // From the end, so that the offsets of the others stay true.
    for (int i = tokens.size() - 1; i >= 0; i--) {
      Token type = tokens.get(i);
      if (type.depth() == 1 && i + 2 < tokens.size() && type.is("DECIMAL", "DEC", "NUMERIC")) {
        Token digits = tokens.get(i + 2);
        wide =
            tokens.get(i + 1).is("(")
                ? wide.replace(digits.start(), digits.end(), "38")
                : wide.replace(type.end(), type.end(), "(38)");
      }
    }
    List<Token> head = tokens.stream().takeWhile(token -> !token.is("(")).toList();
    return wide.equals(statement)
        ? Optional.empty()
        : Optional.of(new WideDecimals(head.get(head.size() - 1).value(), wide));
  }
}
