package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.sql.script.Passwords;
import dev.flinkmysql.sql.script.Statement;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BiFunction;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.IOUtils;

/** Runs planned statements. A bounded one is awaited, and a stream runs beside what follows it. */
final class Jobs {
  private record Stream(Statement statement, JobClient client) {}

  private final Environments environments;
  private final PrintStream out;
  private final BiFunction<Statement, Throwable, String> explain;
  private final List<Stream> streams = new ArrayList<>();
  private final BlockingQueue<Stream> ended = new LinkedBlockingQueue<>();

  Jobs(
      Environments environments,
      PrintStream out,
      BiFunction<Statement, Throwable, String> explain) {
    this.environments = environments;
    this.out = out;
    this.explain = explain;
  }

  void run(Statement statement, Kind kind, Setup setup) throws InterruptedException {
    long start = System.nanoTime();
    try {
      TableEnvironment tables = environments.get(setup);
      environments.watch(statement, tables);
      // Flink would name the job after its query, and show that in the web UI.
      if (tables.getConfig().getRootConfiguration().getOptional(PipelineOptions.NAME).isEmpty()) {
        tables.getConfig().set(PipelineOptions.NAME, statement.place());
      }
      TableResult result = tables.executeSql(statement.sql());
      if (setup.recovery() == Recovery.CHECKPOINTS) {
        Progress.say(statement.place() + ": INSERT runs until it is stopped.");
        // After flink run --detached, a stream stays on the cluster and the script ends.
        if (tables.getConfig().get(DeploymentOptions.ATTACHED)) {
          follow(new Stream(statement, result.getJobClient().orElseThrow()));
        }
      } else if (kind == Kind.INSERT) {
        result.getJobClient().orElseThrow().getJobExecutionResult().get();
        double seconds = (System.nanoTime() - start) / 1e9;
        Progress.say(
            String.format(Locale.ROOT, "%s: INSERT done in %.1f s.", statement.place(), seconds));
      } else {
        print(result, tables, setup, kind);
      }
    } catch (ExecutionException | RuntimeException e) {
      throw new Fatal(explain.apply(statement, e) + (kind == Kind.INSERT ? aftermath(setup) : ""));
    }
  }

  /** Returns when all streams have ended well, and throws as soon as one has not. */
  void awaitStreams() throws InterruptedException {
    while (!streams.isEmpty()) {
      Stream stream = ended.take();
      streams.remove(stream);
      try {
        stream.client().getJobExecutionResult().get();
      } catch (ExecutionException e) {
        throw new Fatal(explain.apply(stream.statement(), e));
      }
    }
  }

  /** A script that has failed leaves no job behind. */
  void cancelStreams() {
    streams.forEach(stream -> IOUtils.closeQuietly(() -> stream.client().cancel().get()));
  }

  private static String aftermath(Setup setup) {
    return setup.recovery() == Recovery.NONE
        ? "\nThe rows written so far stay. Remove them first, or another run may write them twice."
        : "\nThe rows written so far stay, and another run overwrites them.";
  }

  private void follow(Stream stream) {
    streams.add(stream);
    var unused =
        stream.client().getJobExecutionResult().whenComplete((result, e) -> ended.add(stream));
  }

  private void print(TableResult result, TableEnvironment tables, Setup setup, Kind kind) {
    List<String> columns = result.getResolvedSchema().getColumnNames();
    Iterator<Row> rows = result.collect();
    // EXPLAIN and SHOW CREATE give one long text, which a table would spoil.
    if (kind != Kind.QUERY && columns.equals(List.of("result"))) {
      rows.forEachRemaining(row -> out.println(Passwords.display(String.valueOf(row.getField(0)))));
    } else {
      new ResultTable(
              out, tables.getConfig().getLocalTimeZone(), kind == Kind.QUERY && !setup.batch())
          .print(columns, rows, setup.endless());
    }
  }
}
