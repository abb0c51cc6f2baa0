package dev.flinkmysql.sql.operators;

import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_MINIBATCH_ENABLED;

import java.util.Arrays;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableConfig;

/**
 * Corrects the plan of a Top-1, such as the cheapest offer of each product.
 *
 * <p>Flink 2.2 takes a Top-1 in ascending order for "keep the first row", and plans all that
 * follows for inserts alone. A better row then adds to a total, where it should replace the old
 * one. The planner does not make this mistake if mini-batches are on. So a statement with the
 * mistake is planned again, with a configuration that looks at the call stack. It says that
 * mini-batches are on when the planner decides this, and gives the real value at any other time.
 */
@Internal
public final class TopOne {
  /** False keeps Flink's plan, which the savepoint of an earlier version may need. */
  public static final ConfigOption<Boolean> CORRECT =
      ConfigOptions.key("sql.correct-top-one").booleanType().defaultValue(true);

  /** The runner sets this for a statement that it plans again. */
  public static final ConfigOption<Boolean> UPDATES =
      ConfigOptions.key("$internal.sql.top-one-updates").booleanType().defaultValue(false);

  private static final Pattern RANK = Pattern.compile("\\bRank\\(.*rankEnd=1].*select=\\[[^]]*]");

  private TopOne() {}

  /** In the execution plan, a real "keep the first row" is no longer called Rank. */
  public static boolean isMisplannedIn(Plan plan) {
    List<String> parts = List.of(plan.text().split("== Optimized Execution Plan ==", 2));
    return RANK.matcher(parts.get(parts.size() - 1))
        .results()
        .map(MatchResult::group)
        .anyMatch(rank -> parts.get(0).contains(rank + ", changelogMode=[I])"));
  }

  /** Call it before each planning, since the planner writes the real setting back after each. */
  public static void correctIfAsked(TableConfig config) {
    if (config.get(UPDATES)) {
      config.getConfiguration().removeConfig(TABLE_EXEC_MINIBATCH_ENABLED);
      config.setRootConfiguration(
          new Answers(Configuration.fromMap(config.getRootConfiguration().toMap())));
    }
  }

  private static final class Answers extends Configuration {
    private static final long serialVersionUID = 1L;

    Answers(Configuration settings) {
      super(settings);
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T get(ConfigOption<T> option) {
      return option.equals(TABLE_EXEC_MINIBATCH_ENABLED) && isTheQuestion()
          ? (T) (Object) true
          : super.get(option);
    }

    private static boolean isTheQuestion() {
      String calls = Arrays.toString(Thread.currentThread().getStackTrace());
      return calls.contains("outputInsertOnlyInDeduplicate")
          && calls.contains("FlinkChangelogModeInferenceProgram");
    }
  }
}
