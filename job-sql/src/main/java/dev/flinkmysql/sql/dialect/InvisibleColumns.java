package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.DataType;

/**
 * Keeps MySQL's invisible columns out of {@code SELECT *}.
 *
 * <p>Flink has no invisible columns, so the catalog shows one only to a script that names it. A
 * star in such a script would take it in. Here Flink writes the query out with its stars expanded,
 * while the catalog puts a marker column before each invisible one. Only a star can select a
 * marker, so each marker is removed together with the column that follows it.
 */
@Internal
public final class InvisibleColumns {
  /** With an invisible column's name after it, this is the name of that column's marker. */
  private static final String MARKER = "(invisible) ";

  /** The comment of an invisible column in the catalog, which DESCRIBE shows. */
  static final String COMMENT = "INVISIBLE in MySQL";

  private static final String NAME = "`(?:[^`]|``)++`";

  /**
   * Matches {@code `t`.`(invisible) id`, `t`.`id`} in a select list. Each of the two may have an
   * alias, and a number after its name, which Flink adds if two tables of a join share that name.
   */
  private static final String MARKED_COLUMN =
      "%1$s\\.`\\Q%2$s\\E((?:[^`]|``)+?)\\d*`(?!`)(?: AS %1$s)?(?:, %1$s\\.`\\1\\d*`(?: AS %1$s)?)?+"
          .formatted(NAME, MARKER);

  private final Set<String> wordsOfScript = new HashSet<>();

  /** The columns that have been marked in the query at hand. */
  private final Set<String> marked = new LinkedHashSet<>();

  private boolean marking;

  /** Call it for each statement of the script, before any is planned. */
  public void noteNames(Statement statement) {
    statement.tokens().forEach(token -> wordsOfScript.add(token.value()));
  }

  public boolean isNamed(String column) {
    return wordsOfScript.contains(column);
  }

  /** Adds an invisible column to a table of the catalog. */
  public void declare(Schema.Builder table, String column, DataType type) {
    if (marking) {
      marked.add(column);
      table.columnByExpression(MARKER + column, "0");
    }
    table.column(column, type).withComment(COMMENT);
  }

  /** Any mistake in the statement is left for Flink to report. */
  public Statement removeFromStars(Statement statement, TableEnvironment tables) {
    marking = true;
    try {
      return Fragment.rewriteEach(statement, query -> rewrite(query, tables));
    } finally {
      marking = false;
    }
  }

  private String rewrite(Fragment query, TableEnvironment tables) {
    boolean natural = Token.indexOf(query.tokens(), "NATURAL") >= 0;
    marked.clear();
    String expanded = natural || hasStar(query.tokens()) ? expand(query.sql(), tables) : "";
    // A NATURAL JOIN compares all columns that two tables share. MySQL leaves invisible ones out.
    if (natural && !marked.isEmpty()) {
      throw query.refusal(
          "The script names the invisible columns %s, so Flink could compare them in this NATURAL JOIN, which MySQL does not. Write JOIN ... ON."
              .formatted(marked));
    }
    if (!expanded.contains(MARKER)) {
      return query.sql();
    }
    String sql = expanded.replaceAll(MARKED_COLUMN + ", ", "").replaceAll(", " + MARKED_COLUMN, "");
    if (expand(sql, tables).isEmpty()) {
      throw query.refusal(
          "The script names an invisible column, and Flink cannot keep it out of a * in this query. List the columns in place of the *.");
    }
    return " " + sql;
  }

  /** {@code TABLE t} is short for {@code SELECT * FROM t}. */
  private static boolean hasStar(List<Token> tokens) {
    return tokens.get(0).is("TABLE")
        || IntStream.range(1, tokens.size())
            .filter(i -> tokens.get(i).is("*"))
            .anyMatch(i -> tokens.get(i - 1).is("SELECT", "DISTINCT", "ALL", "*/", ",", "."));
  }

  private static String expand(String query, TableEnvironment tables) {
    return ServerFailures.attempt(
            () -> tables.sqlQuery(query).getQueryOperation().asSerializableString())
        .orElse("");
  }
}
