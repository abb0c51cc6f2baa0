package dev.flinkmysql.twopc;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.Target;
import java.io.PrintStream;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Writes the JSON messages of a Kafka topic to a MySQL table, each exactly once. */
@Internal
public final class ExactlyOnceJob {
  static final Job JOB =
      new Job(
          new Command(
              "2pc",
              """
              Writes the JSON messages of a Kafka topic to a MySQL table, each exactly once.
              With 'replay' before the options, writes its dead letters to the table.
              With 'branches' before the options, lists its prepared XA branches.""",
              SinkOptions.ALL),
          SinkOptions::identity,
          ExactlyOnceJob::define,
          ExactlyOnceJob::needsState);

  private ExactlyOnceJob() {}

  public static void main(String[] args) throws Exception {
    String[] rest = Arrays.stream(args).skip(1).toArray(String[]::new);
    switch (args.length > 0 ? args[0] : "") {
      case "replay" -> JOB.command().run(rest, options -> replay(options, System.out));
      case "branches" -> JOB.command().run(rest, ListBranches::print);
      default -> JOB.run(args);
    }
  }

  private static void define(StreamExecutionEnvironment env, Options given) {
    SinkOptions options = SinkOptions.from(given);
    KafkaTopic topic = KafkaTopic.require(given, options.readerName());

    // A checkpoint every 5 seconds. Its barrier is phase one, and its completion phase two.
    FlinkDefaults.apply(env, FlinkDefaults.recovery());

    // The source begins after the last message whose row MySQL holds, unless Flink restores it.
    Bookmark bookmark = options.history().bookmarkIn(topic);
    DataStream<Message> messages = topic.read(env, bookmark.start());
    write(messages, bookmark, options);
  }

  /** Rows wait out of sight until their checkpoint is complete, then commit with their offsets. */
  static void write(DataStream<Message> messages, Bookmark bookmark, SinkOptions options) {
    Target target = options.target();
    MySqlSink.builder(options.name(), target, new JsonToRow(target, options))
        .namedByOption()
        .positions(bookmark, message -> message)
        .upsert(options.upsert())
        .alwaysWriteAhead(options.writeAhead())
        .attachTo(messages);
  }

  /** A checkpoint may be older or newer than MySQL, so bin/run goes by MySQL whenever it can. */
  private static boolean needsState(Options given) {
    SinkOptions options = SinkOptions.from(given);
    KafkaTopic topic = KafkaTopic.require(given, options.readerName());
    return !options.history().bookmarkIn(topic).replacesState(topic.mayBeCompacted());
  }

  static void replay(Options given, PrintStream out) {
    SinkOptions options = SinkOptions.from(given);
    new MessageReplay(options, given.get(SinkOptions.OVERWRITE)).run(options.name(), out);
  }
}
