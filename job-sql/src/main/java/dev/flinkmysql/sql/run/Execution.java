package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.launch.StopOnSignal;
import dev.flinkmysql.sql.operators.Failures;
import dev.flinkmysql.sql.script.Passwords;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.tables.JdbcInsertSink;
import dev.flinkmysql.sql.tables.Overwrite;
import dev.flinkmysql.sql.tables.Snapshots;
import java.io.PrintStream;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.BiFunction;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;

/** The second pass through a script, or one round of it. Each step is awaited. */
record Execution(
    Environments environments,
    SingleJobs singleJobs,
    BiFunction<Statement, Throwable, String> explain,
    PrintStream out) {

  /**
   * Runs any step but a streaming INSERT.
   *
   * @param commitMarker the file for {@link JdbcInsertSink#COMMIT_MARKER}, or else empty
   */
  void run(Step step, String commitMarker) throws StepFailed, InterruptedException {
    if (step.kind() == Kind.DECLARATION) {
      environments.declare(step.statement());
    } else if (step.kind() != Kind.SETTING) {
      try {
        execute(step, commitMarker);
      } catch (ExecutionException | RuntimeException e) {
        StopOnSignal.awaitHaltIfSignalled();
        throw new StepFailed(explain.apply(step.statement(), e), e);
      }
    }
  }

  private void execute(Step step, String commitMarker)
      throws ExecutionException, InterruptedException {
    TableEnvironment tables = environments.get(step.setup());
    // Flink would name the job after its query, and show that in the web UI.
    ReadableConfig requested = environments.requested(step.setup().settings());
    tables
        .getConfig()
        .set(JdbcInsertSink.ONE_TRANSACTION, step.usesOneTransaction())
        .set(JdbcInsertSink.COMMIT_MARKER, commitMarker)
        .set(Snapshots.SEVERAL_SCANS, step.usage().hasSeveralScans())
        .set(
            PipelineOptions.NAME,
            requested.getOptional(PipelineOptions.NAME).orElse(step.statement().place()));
    singleJobs.expect(
        step.mending(requested, new Failures.Policy(step.statement().place(), Set.of(), null)));
    TableResult result = environments.planner(step.statement(), tables, "").execute();
    if (step.kind() != Kind.INSERT) {
      print(result, tables, step);
      return;
    }
    JobExecutionResult ended = result.getJobClient().orElseThrow().getJobExecutionResult().get();
    Overwrite.reports(ended).forEach(line -> Progress.say(step.statement().place() + ": " + line));
  }

  private void print(TableResult result, TableEnvironment tables, Step step) {
    List<String> columns = result.getResolvedSchema().getColumnNames();
    Iterator<Row> rows = result.collect();
    boolean query = step.kind() == Kind.QUERY;
    // EXPLAIN and SHOW CREATE give one long text, which a table would spoil.
    if (!query && columns.equals(List.of("result"))) {
      rows.forEachRemaining(row -> out.println(Passwords.display(String.valueOf(row.getField(0)))));
    } else {
      new ResultTable(out, tables.getConfig().getLocalTimeZone(), query && !step.setup().batch())
          .print(columns, rows, step.setup().endless());
    }
  }
}
