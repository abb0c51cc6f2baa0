package dev.flinkmysql.join;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.join.lookup.LookupTable;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Kafka clicks, joined with MySQL users, into one wide row each. */
public final class JoinJob {
  static final Job JOB =
      new Job(
          new Command(
              "join",
              "Enriches clicks from Kafka with users from MySQL, and writes one row for each.",
              JoinOptions.ALL),
          JoinOptions::identity,
          JoinJob::define);

  private JoinJob() {}

  public static void main(String[] args) throws Exception {
    JOB.run(args);
  }

  private static void define(StreamExecutionEnvironment env, Options options) throws Exception {
    JoinOptions.Api api = options.get(JoinOptions.API);
    MySql mysql = MySql.from(options);
    LookupTable users = Users.require(mysql, options);
    KafkaTopic topic = KafkaTopic.require(options);
    WideTable target = WideTable.prepare(mysql, options);

    // No operator changes a record, so Flink need not copy each one between them.
    FlinkDefaults.apply(env, new Configuration().set(PipelineOptions.OBJECT_REUSE, true));

    SingleOutputStreamOperator<Click> clicks =
        topic.read(env).process(new ClickParser(target), Click.TYPE).name("parse").uid("parse");

    DataStream<WideRow> rows =
        switch (api) {
          case SQL -> SqlForm.enrich(clicks, users);
          case DATASTREAM -> DataStreamForm.enrich(clicks, users);
        };

    rows.sinkTo(target.rowSink()).name("wide rows").uid("wide-rows");
    clicks
        .getSideOutput(ClickParser.BAD)
        .sinkTo(target.deadLetterSink())
        .name("dead letters")
        .uid("dead-letters");
  }
}
