package dev.flinkmysql.twopc;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.Target;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Writes the JSON messages of a Kafka topic to a MySQL table, each exactly once. */
public final class ExactlyOnceJob {
  static final Job JOB =
      new Job(
          new Command(
              "2pc",
              "Writes the JSON messages of a Kafka topic to a MySQL table, each exactly once.\n"
                  + "With 'branches' before the options, lists the sink's prepared XA branches.",
              SinkOptions.ALL),
          ExactlyOnceJob::identity,
          ExactlyOnceJob::define);

  private ExactlyOnceJob() {}

  public static void main(String[] args) throws Exception {
    if (args.length > 0 && args[0].equals("branches")) {
      JOB.command().run(Arrays.copyOfRange(args, 1, args.length), ListBranches::print);
    } else {
      JOB.run(args);
    }
  }

  private static void define(StreamExecutionEnvironment env, Options options)
      throws InterruptedException {
    write(KafkaTopic.require(options).read(env), options);
  }

  static void write(DataStream<Message> messages, Options options) {
    Target target =
        Target.require(
            MySql.from(options),
            options.get(SinkOptions.TABLE),
            SinkOptions.names(options, SinkOptions.COLUMNS));
    JsonToRow toRow = new JsonToRow(target, options.find(SinkOptions.OFFSET_COLUMN).orElse(null));

    MySqlSink.builder(SinkOptions.name(options), target, toRow)
        .origin(message -> message)
        .upsert(SinkOptions.upsert(options).orElse(null))
        .alwaysWriteAhead(options.get(SinkOptions.WRITE_AHEAD))
        .attachTo(messages);
  }

  private static List<?> identity(Options options) {
    return List.of(
        MySql.from(options),
        options.get(KafkaOptions.BOOTSTRAP_SERVERS),
        options.get(KafkaOptions.TOPIC),
        options.get(KafkaOptions.BOUNDED),
        SinkOptions.table(options),
        SinkOptions.name(options));
  }
}
