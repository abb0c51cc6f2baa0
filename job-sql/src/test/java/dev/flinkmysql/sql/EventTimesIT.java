package dev.flinkmysql.sql;

import static dev.flinkmysql.testkit.Row.row;
import static java.time.format.DateTimeFormatter.ofPattern;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Partitions;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Locale;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Messages whose event time would stop the watermark from working. */
@FlinkMySqlTest
class EventTimesIT {
  private static final String MAX_AHEAD = "'scan.watermark.max-ahead'";
  private static final String INSTANT =
      "ms BIGINT, t AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR t AS t";

  private Database db;
  private Topic topic;
  private Scripts scripts;

  @BeforeEach
  void tables(Flink flink, Database database, @Partitions(1) Topic topic) {
    this.topic = topic;
    db = database.grant(Scripts.PRIVILEGES);
    db.execute("CREATE TABLE target (id INT PRIMARY KEY)");
    scripts = new Scripts(flink, db);
  }

  @Test
  void aNullEventTimeUnderCaseIsADeadLetterAndANullWatermarkIsNot() {
    topic.send(inHours(1, 0), inHours(2, 0), "{\"id\": 3}", inHours(4, 0));

    start(
        """
        ms BIGINT, t AS CASE WHEN id < 4 THEN TO_TIMESTAMP_LTZ(ms, 3) END,
        WATERMARK FOR t AS CASE WHEN id = 1 THEN t END""",
        "");

    assertThat(db.table("target")).eventuallyHasRows(row(1), row(2));
    assertThat(db.query("SELECT kafka_offset, LEFT(reason, 29) FROM dead_letters"))
        .eventuallyHasRows(
            row(2, "the message has no event time"), row(3, "the message has no event time"));
  }

  @Test
  void aTimestampIsComparedWithTheClockOfTheScriptsZone() {
    LocalDateTime now = LocalDateTime.now(ZoneId.of("Asia/Tokyo"));
    topic.send(at(1, now.plusHours(25)), at(2, now.plusHours(23)));

    start("t TIMESTAMP(3), WATERMARK FOR t AS t", "");

    assertThat(db.table("target")).eventuallyHasRows(row(2));
    assertThat(db.query("SELECT reason FROM dead_letters").column())
        .singleElement()
        .asString()
        .contains("in Asia/Tokyo is more than 1 d ahead of the clock", MAX_AHEAD);
  }

  @Test
  @Tag(Tags.FAULTS)
  void theTableSaysHowFarAheadAnInstantMayBe() {
    topic.send(inHours(1, 49), inHours(2, 47));
    assertThat(scripts.refusal(script(INSTANT, "json", MAX_AHEAD + " = 'far',")))
        .contains(MAX_AHEAD + " must be a duration");

    start(INSTANT, MAX_AHEAD + " = '2 d',");

    assertThat(db.table("target")).eventuallyHasRows(row(2));
    assertThat(db.query("SELECT kafka_offset FROM dead_letters")).eventuallyHasRows(row(0));
  }

  @Test
  @Tag(Tags.FAULTS)
  void aChangeFromTheFutureStopsTheJobUntilTheTableAllowsIt() {
    topic.send("{\"op\": \"c\", \"before\": null, \"after\": " + inHours(1, 49) + "}");
    String keyed = INSTANT + ", PRIMARY KEY (id) NOT ENFORCED";
    assertThat(scripts.failure(script(keyed, "debezium-json", "")))
        .contains("offset 0", "ahead of the clock", MAX_AHEAD);

    scripts.start(Scripts.file(script(keyed, "debezium-json", MAX_AHEAD + " = '100000 d',")));

    assertThat(db.table("target")).eventuallyHasRows(row(1));
  }

  private void start(String time, String options) {
    scripts.start(Scripts.file(script(time, "json", options)));
  }

  /** The planner drops a watermark that nothing uses, so the query reads it. */
  private String script(String time, String format, String options) {
    return """
        USE CATALOG mysql;
        SET 'table.local-time-zone' = 'Asia/Tokyo';
        SET 'execution.checkpointing.interval' = '300 ms';
        CREATE TEMPORARY TABLE source (id INT, %s) %s;
        INSERT INTO target SELECT id FROM source
        WHERE CURRENT_WATERMARK(t) IS NULL OR t > CURRENT_WATERMARK(t) - INTERVAL '1' HOUR;
        """
        .formatted(time, Scripts.kafka(topic, format).replace("WITH (", "WITH (" + options));
  }

  private static String inHours(int id, int hours) {
    return "{\"id\": %s, \"ms\": %s}"
        .formatted(id, Instant.now().plus(Duration.ofHours(hours)).toEpochMilli());
  }

  private static String at(int id, LocalDateTime time) {
    return "{\"id\": %s, \"t\": \"%s\"}"
        .formatted(id, time.format(ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT)));
  }
}
