package dev.flinkmysql.sql.script;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * The words before an INSERT's query: {@code INSERT INTO name hint PARTITION (a = 1) (b, c)}.
 *
 * @param name the table's name, after those of its catalog and database if they are given
 * @param partition the columns that the PARTITION clause names
 * @param columns empty if the INSERT lists none
 */
@Internal
public record InsertClause(List<Token> name, List<String> partition, List<String> columns) {

  /** Reads the tokens before a query. It is left to Flink to report a mistake in them. */
  public static Optional<InsertClause> of(List<Token> head) {
    int insert = Token.indexOf(head, "INSERT");
    if (insert < 0 || insert + 2 >= head.size()) {
      return Optional.empty();
    }
    List<Token> name = new ArrayList<>(List.of(head.get(insert + 2)));
    for (int i = insert + 4; i < head.size() && head.get(i - 1).is("."); i += 2) {
      name.add(head.get(i));
    }
    List<String> partition = new ArrayList<>();
    List<String> columns = new ArrayList<>();
    int afterHint = Math.max(insert, Token.indexOf(head, "*/")) + 2;
    List<String> list = columns;
    for (int i = afterHint; i + 1 < head.size(); i++) {
      if (head.get(i - 1).is("(") && head.get(i).depth() == 1) {
        list = head.get(i - 2).is("PARTITION") ? partition : columns;
      }
      if (head.get(i - 1).is("(", ",")) {
        list.add(head.get(i).value());
      }
    }
    return Optional.of(new InsertClause(name, partition, columns));
  }
}
