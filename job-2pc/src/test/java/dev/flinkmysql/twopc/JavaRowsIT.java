package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.json.JsonValue;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.values.ColumnValues;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.Target;
import java.sql.Timestamp;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The kind of a value decides whether it may be rounded, also after it has been staged. */
@FlinkMySqlTest
class JavaRowsIT {
  @Test
  void javaValuesAreFittedAndFieldsAreNot(Database db, @Partitions(1) Topic topic, Flink flink) {
    db.grant(Scenario.PRIVILEGES)
        .execute("CREATE TABLE t (field DECIMAL(9, 3), computed DECIMAL(9, 3), at DATETIME(3))");
    Target target =
        Target.require(MySql.of(db.url(), db.username(), db.password()), "t", List.of());
    KafkaTopic kafka =
        KafkaTopic.require(ExactlyOnceJob.JOB.command().parse(List.of(topic.args())));
    RunningJob job =
        flink
            .job()
            .manualCheckpoints()
            .start(
                env -> MySqlSink.builder("t", target, JavaRowsIT::map).attachTo(kafka.read(env)));
    topic.send("1.5", "1.555", "1.5555");
    OneTable.awaitRead(job, 3);
    job.savepoint();

    db.execute(
        "ALTER TABLE t MODIFY field DECIMAL(9, 2), MODIFY computed DECIMAL(9, 2), MODIFY at DATETIME");
    job.checkpoint();

    assertThat(db.table("t")).eventuallyHasRows(row("1.50", "0.67", "2026-01-02 03:04:06"));
    assertThat(db.query("SELECT reason FROM dead_letters"))
        .hasRows(
            row("field decimal(9,2): '1.555' would be rounded"),
            row("field decimal(9,2): '1.5555' would be rounded"));
  }

  /** A FLOAT would round it to 16,777,216, which is the offset of another message. */
  @Test
  void theOffsetIsNeverRounded(Database db) {
    db.grant(Scenario.PRIVILEGES).execute("CREATE TABLE t (version FLOAT, id INT)");
    Options options =
        ExactlyOnceJob.JOB
            .command()
            .parse(
                List.of(
                    db.args(
                        "--target.table=t", "--sink.name=t", "--target.offset-column=version")));
    Target target = Target.require(MySql.from(options), "t", List.of());
    Message message = new Message("t", 0, 16_777_217, "{\"id\": 1}".getBytes(UTF_8));
    JsonToRow mapping = new JsonToRow(target, SinkOptions.from(options));
    Object[] row =
        target
            .mysql()
            .check(c -> mapping.rows(c, target.table(), List.of(message)))
            .rows()
            .get(0)
            .values();

    assertThatThrownBy(() -> ColumnValues.convert(target.column("version"), row[0]))
        .hasMessageContaining("'16777217' would be rounded");
  }

  private static Object[] map(Message message) {
    String number = new String(message.value(), UTF_8);
    return new Object[] {
      new JsonValue(JsonValue.Kind.NUMBER, number),
      2.0 / 3,
      Timestamp.valueOf("2026-01-02 03:04:05.678901")
    };
  }
}
