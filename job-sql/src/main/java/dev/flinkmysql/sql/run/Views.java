package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.dialect.ServerFailures;
import dev.flinkmysql.sql.script.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Finds the views that an INSERT reads, since a finished INSERT runs again when one has changed.
 *
 * <p>Flink does not list them, and a word that is spelt like a view may be a column, an alias or
 * another catalog's table. So the INSERT is planned once more without each view that it may name.
 */
final class Views {
  private static final Pattern DEFINITION =
      Pattern.compile("(?i)(ALTER|CREATE( OR REPLACE)?( TEMPORARY)?( SYSTEM)?) (VIEW|FUNCTION) ");

  private final Environments environments;
  private final List<Step> definitions = new ArrayList<>();

  Views(Environments environments) {
    this.environments = environments;
  }

  void note(Step step) {
    if (DEFINITION.matcher(String.join(" ", words(step))).lookingAt()) {
      definitions.add(step);
    }
  }

  /**
   * The views that the INSERT reads, directly or through other views. For a stream, these are all
   * views and functions that it may name, because each try would ask Kafka again.
   */
  List<Step> readBy(Step insert) {
    List<Step> untried = new ArrayList<>(definitions);
    List<Step> readers = new ArrayList<>(List.of(insert));
    for (int i = 0; i < readers.size(); i++) {
      List<String> words = words(readers.get(i));
      // Flink ignores the letter case of a function's name.
      List<Step> named =
          untried.stream()
              .filter(view -> words.stream().anyMatch(name(view)::equalsIgnoreCase))
              .toList();
      untried.removeAll(named);
      named.stream()
          .filter(view -> insert.isStreamingInsert() || (isView(view) && needs(insert, view)))
          .forEach(readers::add);
    }
    return definitions.stream().filter(readers::contains).toList();
  }

  private static boolean isView(Step definition) {
    return definition.statement().tokens().stream().limit(5).noneMatch(t -> t.is("FUNCTION"));
  }

  private boolean needs(Step insert, Step view) {
    String with = syntaxTree(insert, environments.get(insert.setup()));
    TableEnvironment without = environments.without(view.statement(), insert.setup());
    return ServerFailures.attempt(() -> syntaxTree(insert, without)).filter(with::equals).isEmpty();
  }

  /**
   * The first part of EXPLAIN, in which views are expanded and nothing is optimised yet. An
   * environment numbers its correlation variables through all that it has planned.
   */
  private String syntaxTree(Step insert, TableEnvironment tables) {
    String plan = environments.planner(insert.statement(), tables, "").explain();
    return plan.split("\n== Optimized", 2)[0].replaceAll("\\$cor\\d+", "cor");
  }

  private static List<String> words(Step step) {
    return step.statement().tokens().stream().map(Token::value).toList();
  }

  /** The last part of the name stands before AS, COMMENT or a list of columns. */
  private static String name(Step view) {
    return view.statement().tokens().stream()
        .takeWhile(token -> !token.is("AS", "COMMENT", "("))
        .reduce((before, last) -> last)
        .orElseThrow()
        .value();
  }
}
