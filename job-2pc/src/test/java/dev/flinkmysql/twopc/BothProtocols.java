package dev.flinkmysql.twopc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.RowMapping;
import dev.flinkmysql.twopc.sink.Target;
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

  /** Returns the messages, for a gate. Both sinks must stand at the same positions. */
  static DataStream<Message> define(StreamExecutionEnvironment env, List<String> args) {
    FlinkDefaults.apply(env, FlinkDefaults.recovery());
    KafkaTopic topic = KafkaTopic.require(options(args, XA));
    Bookmark first = SinkOptions.from(options(args, XA)).history().bookmarkIn(topic);
    DataStream<Message> messages = topic.read(env, first.start());
    for (String table : TABLES) {
      SinkOptions options = SinkOptions.from(options(args, table));
      ExactlyOnceJob.write(messages, options.history().bookmarkIn(topic), options);
    }
    return messages;
  }

  /**
   * As a program with any other source would use the sinks: only Flink's state says where it is.
   */
  static DataStream<Message> defineWithoutPositions(
      StreamExecutionEnvironment env, List<String> args) {
    DataStream<Message> messages = KafkaTopic.require(options(args, XA)).read(env);
    for (String table : TABLES) {
      SinkOptions options = SinkOptions.from(options(args, table));
      Target target = options.target();
      MySqlSink.builder(table, target, new IdMapping())
          .alwaysWriteAhead(options.writeAhead())
          .attachTo(messages);
    }
    return messages;
  }

  /** Reads the messages of a {@link Scenario}. A dead letter keeps the message's text. */
  private record IdMapping() implements RowMapping<Message> {
    @Override
    public Object[] map(Message message) throws BadRecord {
      String text = describe(message);
      if (!text.startsWith("{")) {
        throw new BadRecord("not JSON");
      }
      return new Object[] {Integer.parseInt(text.replaceAll("\\D", ""))};
    }

    @Override
    public String describe(Message message) {
      return new String(message.value(), UTF_8);
    }
  }

  /** Each table gets the protocol of its name, unless the arguments choose one for both. */
  private static Options options(List<String> args, String table) {
    List<String> all = new ArrayList<>(args);
    all.addAll(List.of("--target.table", table, "--sink.name", table));
    if (args.stream().noneMatch(arg -> arg.startsWith("--sink.write-ahead"))) {
      all.add("--sink.write-ahead=" + table.equals(WRITE_AHEAD));
    }
    return ExactlyOnceJob.JOB.command().parse(all);
  }
}
