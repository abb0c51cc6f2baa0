package dev.flinkmysql.twopc;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.launch.Job;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * The job with two sinks, one for each protocol, so that every fault meets both. Neither table has
 * a key, so nothing but the protocol can prevent a duplicate.
 */
final class BothProtocols {
  static final String XA = "by_xa";
  static final String WRITE_AHEAD = "by_write_ahead";
  static final List<String> TABLES = List.of(XA, WRITE_AHEAD);

  private BothProtocols() {}

  /** The job for a JVM of its own. The first argument is the gate's folder. */
  public static void main(String[] args) throws Exception {
    List<String> options = List.of(args).subList(1, args.length);
    Job.Pipeline pipeline =
        (env, unused) -> new Gate(Path.of(args[0])).attachTo(define(env, options));
    new Job(ExactlyOnceJob.JOB.command(), unused -> options, pipeline)
        .run(options.toArray(String[]::new));
  }

  /** Returns the messages, for a gate. */
  static DataStream<Message> define(StreamExecutionEnvironment env, List<String> args)
      throws InterruptedException {
    DataStream<Message> messages = KafkaTopic.require(options(args, XA)).read(env);
    TABLES.forEach(table -> ExactlyOnceJob.write(messages, options(args, table)));
    return messages;
  }

  private static Options options(List<String> args, String table) {
    List<String> all = new ArrayList<>(args);
    all.addAll(List.of("--target.table", table, "--sink.name", table));
    all.add("--sink.write-ahead=" + table.equals(WRITE_AHEAD));
    return ExactlyOnceJob.JOB.command().parse(all);
  }
}
