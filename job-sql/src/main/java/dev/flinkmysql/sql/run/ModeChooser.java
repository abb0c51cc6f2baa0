package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.FailureText;
import dev.flinkmysql.sql.dialect.ServerFailures;
import dev.flinkmysql.sql.operators.Mending;
import dev.flinkmysql.sql.operators.Plan;
import dev.flinkmysql.sql.operators.TopOne;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.usage.Usage;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.util.ExceptionUtils;

/**
 * Plans a query or INSERT without running it, and decides on its mode and what it does after a
 * failure.
 */
record ModeChooser(Environments environments, boolean acceptDuplicates) {
  /** With these functions, a second attempt could give its rows other keys. */
  private static final Pattern RANDOM = Pattern.compile("\\b(UUID|RAND|RAND_INTEGER)\\(");

  private record Planned(Plan plan, Usage usage) {
    boolean random() {
      return RANDOM.matcher(plan.text()).find();
    }
  }

  /** Batch mode where all sources are bounded, unless the user has set a mode. */
  Step decide(Statement statement, Kind kind, Setup streaming) {
    Setup batch = streaming.inBatchMode();
    RuntimeExecutionMode mode =
        environments
            .requested(streaming.settings())
            .getOptional(ExecutionOptions.RUNTIME_MODE)
            .orElse(RuntimeExecutionMode.AUTOMATIC);

    Planned plan;
    try {
      plan = plan(statement, kind, batch);
    } catch (RuntimeException notInBatch) {
      ServerFailures.rethrow(notInBatch);
      if (mode == RuntimeExecutionMode.BATCH) {
        throw notInBatch;
      }
      // Batch mode rejects an unbounded source while it validates, and a missing feature later.
      return ExceptionUtils.findThrowable(notInBatch, ValidationException.class).isPresent()
          ? unbounded(statement, kind, streaming)
          : bounded(statement, kind, streaming, plan(statement, kind, streaming));
    }
    if (mode == RuntimeExecutionMode.STREAMING || environments.hasStreamingViews()) {
      Optional<Planned> streamed =
          mode == RuntimeExecutionMode.STREAMING
              ? Optional.of(plan(statement, kind, streaming))
              : ServerFailures.attempt(() -> plan(statement, kind, streaming));
      // A view that batch mode lacks can hide a table of the same name.
      if (streamed.isPresent() && !streamed.get().usage().hasSourcesOf(plan.usage())) {
        return unbounded(statement, kind, streaming);
      }
    }
    return bounded(
        statement, kind, mode == RuntimeExecutionMode.STREAMING ? streaming : batch, plan);
  }

  private Step bounded(Statement statement, Kind kind, Setup setup, Planned plan) {
    boolean repeatable = kind == Kind.INSERT && plan.usage().canRepeat() && !plan.random();
    return step(statement, kind, repeatable ? setup.with(OnFailure.REPEAT) : setup, plan);
  }

  private Step step(Statement statement, Kind kind, Setup setup, Planned planned) {
    if (TopOne.isMisplannedIn(planned.plan())
        && environments.requested(setup.settings()).get(TopOne.CORRECT)) {
      setup = setup.with(TopOne.UPDATES);
      planned = planForTopOne(statement, kind, setup);
    }
    if (kind == Kind.INSERT) {
      Mending.requireDeterminism(planned.plan(), environments.requested(setup.settings()));
    }
    return new Step(statement, kind, setup, planned.usage(), planned.plan());
  }

  /** The correction also makes every "keep the first row" of the statement count as updating. */
  private Planned planForTopOne(Statement statement, Kind kind, Setup setup) {
    String why = "This version of Flink cannot plan that.";
    try {
      Planned planned = plan(statement, kind, setup);
      if (!TopOne.isMisplannedIn(planned.plan())) {
        return planned;
      }
    } catch (RuntimeException e) {
      ServerFailures.rethrow(e);
      why = String.valueOf(FailureText.root(e).getMessage());
    }
    throw new Refusal(
        """
        A better row must replace the earlier one of this statement's ROW_NUMBER() = 1. %s
        If the statement has several INSERTs, write each as a statement of its own.
        If that result goes straight to a table whose key is its PARTITION BY, you can SET '%s' = 'false';"""
            .formatted(why, TopOne.CORRECT.key()));
  }

  /** A query gets no checkpoints, or it would show its rows only when one completes. */
  private Step unbounded(Statement statement, Kind kind, Setup streaming) {
    Setup setup =
        streaming.unbounded().with(kind == Kind.INSERT ? OnFailure.RESUME : OnFailure.FAIL);
    Planned plan = plan(statement, kind, setup);
    Usage usage = plan.usage();
    boolean checked = kind == Kind.INSERT && !acceptDuplicates;
    if (checked && usage.upsertsAtLeastOnce() && plan.random()) {
      throw new Refusal(
          """
          A streaming INSERT sends rows again after a restart, and UUID or RAND may give them new keys.
          Derive the value from the row, or pass --accept-duplicates.""");
    }
    if (checked && !usage.repeatingSinks().isEmpty()) {
      throw new Refusal(
          """
          A streaming INSERT sends rows again after a restart. %s
          Or pass --accept-duplicates."""
              .formatted(String.join("\n", usage.repeatingSinks())));
    }
    return step(statement, kind, setup, plan);
  }

  private Planned plan(Statement statement, Kind kind, Setup setup) {
    if (kind == Kind.EXPLAIN) {
      StatementPlanner planner = environments.planner(statement, environments.get(setup), "");
      planner.execute();
      return new Planned(new Plan(""), planner.usage());
    }
    if (setup.batch()) {
      return explain(statement, setup);
    }
    try {
      return explain(statement, setup, ExplainDetail.CHANGELOG_MODE, ExplainDetail.PLAN_ADVICE);
    } catch (RuntimeException e) {
      // Flink's analysis fails on some valid plans. A mistake of the statement shows again here.
      ServerFailures.rethrow(e);
      return explain(statement, setup, ExplainDetail.CHANGELOG_MODE);
    }
  }

  private Planned explain(Statement statement, Setup setup, ExplainDetail... details) {
    StatementPlanner planner = environments.planner(statement, environments.get(setup), "");
    return new Planned(new Plan(planner.explain(details)), planner.usage());
  }
}
