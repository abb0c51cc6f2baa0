package dev.flinkmysql.join;

import static dev.flinkmysql.join.writer.WideColumn.fromDimension;
import static dev.flinkmysql.join.writer.WideColumn.fromMessage;
import static dev.flinkmysql.join.writer.WideColumn.fromTimeField;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.join.lookup.LookupJoin;
import dev.flinkmysql.join.lookup.LookupRow;
import dev.flinkmysql.join.message.MessageParser;
import dev.flinkmysql.join.writer.WideColumn;
import dev.flinkmysql.join.writer.WideRow;
import dev.flinkmysql.join.writer.WideTable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Kafka clicks, joined with MySQL users, into one wide row each. Only this class, {@link Click} and
 * {@code enrich.sql} know what is joined.
 */
@Internal
public final class JoinJob {
  static final String DIMENSION_TABLE = "user_data_for_join";
  static final String KEY_COLUMN = "user_name";
  static final String TARGET_TABLE = "wide_table";

  /** The target's columns. The lookup reads those that come from the dimension. */
  private static final List<WideColumn> COLUMNS =
      List.of(
          fromDimension("id", "BIGINT"),
          fromMessage("site", "VARCHAR(255) NOT NULL"),
          fromDimension("user_name", "VARCHAR(255)"),
          fromDimension("age", "INT"),
          fromTimeField("ts", "DATETIME(6) NOT NULL", "time"));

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

  private static void define(StreamExecutionEnvironment env, Options given) throws Exception {
    JoinOptions options = JoinOptions.from(given);
    LookupJoin dimension = Dimension.require(options, KEY_COLUMN, COLUMNS);
    KafkaTopic topic = KafkaTopic.require(given, "join." + options.target());
    WideTable target = WideTable.prepare(options.mysql(), options.target(), COLUMNS, topic);

    // Turns checkpoints on. Each holds Kafka's offsets and the records still in the lookup.
    FlinkDefaults.apply(env, FlinkDefaults.recovery());
    // No operator changes a record, so Flink need not copy each one between them.
    FlinkDefaults.apply(env, new Configuration().set(PipelineOptions.OBJECT_REUSE, true));

    SingleOutputStreamOperator<Click> records =
        topic
            .read(env)
            .process(target.parser("clicks", Click::of, options.epochUnit()), Click.TYPE)
            .name("parse")
            .uid("parse");

    // Either form asks MySQL for all the keys that are wanted at the moment in one query.
    DataStream<WideRow> rows =
        switch (options.api()) {
          case SQL ->
              SqlForm.enrich(
                  "clicks", records.map(Click::forSql, Click.TYPE), "users", dimension, COLUMNS);
          case DATASTREAM ->
              dimension.leftJoin(records, Click::user, JoinJob::widen, WideRow.TYPE).uid("lookup");
        };

    // Each row is keyed by its message's offset, so a replay after a failure adds none.
    rows.sinkTo(target.rowSink(options.allowDeletes())).name("wide rows").uid("wide-rows");
    records
        .getSideOutput(MessageParser.BAD)
        .sinkTo(target.deadLetterSink())
        .name("dead letters")
        .uid("dead-letters");
  }

  /** The DataStream form of {@code enrich.sql}: a value for each of {@link #COLUMNS}, in turn. */
  private static WideRow widen(Click click, LookupRow user) {
    return WideRow.of(
        click.origin(),
        user.get("id"),
        click.site(),
        user.exists() ? user.get("user_name") : click.user(),
        user.get("age"),
        click.time());
  }
}
