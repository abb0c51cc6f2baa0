package dev.flinkmysql.sql.run;

import dev.flinkmysql.sql.operators.Mending;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.jspecify.annotations.Nullable;

/**
 * Mends the operators of the statements that run in streaming mode, but outside the {@link
 * StreamJob}. Those are queries, and INSERTs that read a changelog to its end.
 */
final class SingleJobs {
  private @Nullable Mending next;

  /** Call it before each statement that may start a job. */
  void expect(Mending mending) {
    next = mending;
  }

  /** An environment with the same settings, whose jobs {@code submitter} runs once mended. */
  StreamExecutionEnvironment mending(
      StreamExecutionEnvironment env, UnaryOperator<StreamExecutionEnvironment> submitter) {
    return new StreamExecutionEnvironment((Configuration) env.getConfiguration()) {
      private List<Transformation<?>> sinks = List.of();

      @Override
      public StreamGraph generateStreamGraph(List<Transformation<?>> planned) {
        sinks = List.copyOf(planned);
        return super.generateStreamGraph(planned);
      }

      @Override
      public JobClient executeAsync(StreamGraph graph) throws Exception {
        Objects.requireNonNull(next).apply(graph, sinks, /* finishesLookups= */ false);
        // The planner has added settings, such as the jars of ADD JAR.
        env.configure(configuration);
        return submitter.apply(env).executeAsync(graph);
      }
    };
  }
}
