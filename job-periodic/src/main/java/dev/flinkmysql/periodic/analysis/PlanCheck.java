package dev.flinkmysql.periodic.analysis;

import static org.apache.flink.configuration.CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE;
import static org.apache.flink.configuration.CheckpointingOptions.ENABLE_UNALIGNED;
import static org.apache.flink.core.execution.CheckpointingMode.EXACTLY_ONCE;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.periodic.analysis.EachRound.WholeRoundTrigger;
import dev.flinkmysql.periodic.rounds.RoundSource;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.runtime.asyncprocessing.operators.windowing.AsyncWindowOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.api.transformations.SinkTransformation;
import org.apache.flink.streaming.api.transformations.SourceTransformation;
import org.apache.flink.streaming.api.transformations.TimestampsAndWatermarksTransformation;
import org.apache.flink.streaming.runtime.operators.windowing.WindowOperator;
import org.apache.flink.streaming.runtime.operators.windowing.WindowOperatorFactory;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a job that could lose a round, mix rounds, or wait for a round for ever. It uses Flink's
 * internal classes, because the only public view of a job is the JSON plan. That plan knows an
 * operator only by its name and description, and a program can change both.
 */
record PlanCheck(StreamExecutionEnvironment env) implements Runnable {
  static final String ONLY_EACH_ROUND =
      "An analysis can only use the window Analysis.eachRound(), with its own trigger. Its clock"
          + " counts rounds, so any other window would mix rounds or leave the target empty. To"
          + " group by time, put the day or hour into the key.";

  @Override
  public void run() {
    List<Transformation<?>> beforeReplaceTarget = new ArrayList<>();
    for (Transformation<?> step : env.getTransformations()) {
      if (step instanceof SinkTransformation<?, ?> sink && sink.getSink() instanceof ReplaceSink) {
        refuseWatermarkAssigners(step);
        beforeReplaceTarget.addAll(upstream(step));
      }
    }
    for (Transformation<?> step : env.getTransformations()) {
      Boolean eachRound = isEachRound(step);
      if (eachRound == null || !hasRounds(step)) {
        continue;
      }
      if (!eachRound) {
        throw new Refusal(ONLY_EACH_ROUND);
      }
      refuseWatermarkAssigners(step);
      // A round waits until its watermark reaches replaceTarget, so no window on that way loses it.
      if (!beforeReplaceTarget.contains(step)) {
        refuseLostRounds(step);
      }
    }
  }

  private static void refuseWatermarkAssigners(Transformation<?> end) {
    if (upstream(end).stream()
        .anyMatch(s -> s instanceof TimestampsAndWatermarksTransformation && hasRounds(s))) {
      throw new Refusal(
          "Remove assignTimestampsAndWatermarks between Analysis.read and eachRound() or"
              + " replaceTarget. It drops the watermark that ends a round. To group by time, put"
              + " the day or hour into the key.");
    }
  }

  private void refuseLostRounds(Transformation<?> window) {
    if (upstream(window).stream().filter(step -> step.getInputs().isEmpty()).count() > 1) {
      throw new Refusal(
          "Analysis.eachRound() would lose rounds, because a second source can hold back its"
              + " watermarks. Connect that source to the window's results instead. Or end these"
              + " results in replaceTarget, if that source ends or its watermarks follow the clock.");
    }
    if (env.getConfiguration().get(ENABLE_UNALIGNED)
        || env.getConfiguration().get(CHECKPOINTING_CONSISTENCY_MODE) != EXACTLY_ONCE) {
      throw new Refusal(
          "A window Analysis.eachRound() whose results do not go to replaceTarget needs aligned checkpoints, or a restore could lose results. Set %s to false, and %s to EXACTLY_ONCE."
              .formatted(ENABLE_UNALIGNED.key(), CHECKPOINTING_CONSISTENCY_MODE.key()));
    }
  }

  /** Returns null if the step is no window at all. */
  private static @Nullable Boolean isEachRound(Transformation<?> step) {
    Object factory =
        step instanceof OneInputTransformation<?, ?> one ? one.getOperatorFactory() : null;
    Object operator =
        factory instanceof SimpleOperatorFactory<?> simple ? simple.getOperator() : factory;
    if (operator instanceof WindowOperator<?, ?, ?, ?, ?> w) {
      return w.getWindowAssigner() instanceof EachRound
          && w.getTrigger() instanceof WholeRoundTrigger;
    } else if (operator instanceof WindowOperatorFactory<?, ?, ?, ?, ?> w) {
      return w.getWindowAssigner() instanceof EachRound
          && w.getTrigger() instanceof WholeRoundTrigger;
    } else if (operator instanceof AsyncWindowOperator<?, ?, ?, ?, ?> w) {
      // With async state, Flink hides the trigger in a wrapper. Only the description names it.
      return w.getWindowAssigner() instanceof EachRound
          && String.valueOf(step.getDescription())
              .contains(WholeRoundTrigger.class.getSimpleName());
    }
    return null;
  }

  private static boolean hasRounds(Transformation<?> step) {
    return step instanceof SourceTransformation<?, ?, ?> source
        ? source.getSource() instanceof RoundSource
        : step.getInputs().stream().anyMatch(PlanCheck::hasRounds);
  }

  /** Includes the step. Flink's getTransitivePredecessors stops at a broadcast join. */
  private static List<Transformation<?>> upstream(Transformation<?> step) {
    List<Transformation<?>> found = new ArrayList<>(List.of(step));
    for (int i = 0; i < found.size(); i++) {
      found.get(i).getInputs().stream().filter(in -> !found.contains(in)).forEach(found::add);
    }
    return found;
  }
}
