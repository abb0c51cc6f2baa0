package dev.flinkmysql.sql.operators;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/**
 * What EXPLAIN says about a statement in streaming mode, and what its operators do not show.
 *
 * @param text the output of EXPLAIN CHANGELOG_MODE, PLAN_ADVICE
 */
@Internal
public record Plan(String text) {
  private static final Pattern MODE = Pattern.compile("changelogMode=\\[([A-Z,]*)]");
  private static final Pattern WARNING =
      Pattern.compile(
          "\\[WARNING] ((?:The column|The metadata column|There exists non).*?) (?:can not satisfy|(?:which )?may cause)");

  /** For a plan that Flink has failed to analyse. */
  private static final Pattern CHANGING =
      Pattern.compile(
          "\\b(CURRENT_(DATE|TIME|TIMESTAMP|ROW_TIMESTAMP)|LOCALTIME(STAMP)?|NOW|UUID|RAND\\w*)\\b");

  /** EXPLAIN and an operator's description spell expressions differently, but agree on these. */
  private static final Pattern NAMES =
      Pattern.compile("(?:table=\\[\\[?|lookup=\\[|select=\\[)[^](]*");

  /**
   * The start of Flink's warning that a retraction may differ from the row that it takes back, as
   * with CURRENT_TIMESTAMP. The warning about lookups is left out, since {@link LookupMemory} mends
   * them.
   */
  Optional<String> nonDeterministicUpdate() {
    if (!text.contains("Plan With Advice")
        && MODE.matcher(text).results().anyMatch(m -> m.group(1).contains("UB"))) {
      return CHANGING.matcher(text).results().map(MatchResult::group).findFirst();
    }
    return WARNING.matcher(text).results().map(warning -> warning.group(1).strip()).findFirst();
  }

  /** Whether any step emits more than inserts. */
  public boolean hasUpdates() {
    return MODE.matcher(text).results().anyMatch(mode -> mode.group(1).matches(".*[UD].*"));
  }

  /** The kinds of change that a scan or a lookup emits: I, UB, UA, D, or PD for a delete by key. */
  List<String> changes(Operator operator) {
    List<String> names = names(operator.description());
    return text.lines()
        .filter(line -> line.contains(operator.kind() + "(") && names(line).equals(names))
        .flatMap(line -> MODE.matcher(line).results())
        .flatMap(mode -> Arrays.stream(mode.group(1).split(",")))
        .distinct()
        .toList();
  }

  private static List<String> names(String description) {
    return NAMES.matcher(description).results().map(MatchResult::group).toList();
  }
}
