package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaOptions;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.common.launch.Job;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.MySqlOptions;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.Target;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A user's program: the stock KafkaSource and the sink, in a bare main method or in a Job. */
@FlinkMySqlTest
class OwnProgramIT {
  private Database db;
  private Topic topic;
  private Flink flink;
  private Options options;

  @BeforeEach
  void createTable(Database db, Topic topic, Flink flink) {
    this.db = db.grant(Scenario.PRIVILEGES);
    this.topic = topic;
    this.flink = flink;
    options = Program.JOB.command().parse(List.of(db.args(topic.args())));
    db.execute("CREATE TABLE events (body VARCHAR(9) NOT NULL, received_at DATETIME NOT NULL)");
  }

  /** The table has no key, so only the sink can prevent a duplicate. */
  @Test
  void theFourLineSinkIsExactThroughAKilledTaskManager() {
    RunningJob job = start(flink.job().manualCheckpoints());
    topic.send(100, i -> "a" + i);
    OneTable.awaitRead(job, 100);
    job.checkpoint();
    awaitEachOnce(100);
    topic.send(100, i -> "b" + i);
    OneTable.awaitRead(job, 200);
    // These rows are staged, and no complete checkpoint holds them.
    job.savepoint();
    topic.send(100, i -> "c" + i);
    OneTable.awaitRead(job, 300);

    flink.killTaskManager();
    job.awaitRestarts(1);

    Await.until("all rows", () -> !job.checkpoint().isEmpty() && db.count("events") >= 300);
    job.stopWithSavepoint();
    awaitEachOnce(300);
  }

  @Test
  void aBareProgramStartsOverWithOneCall() {
    RunningJob first = start(flink.job().manualCheckpoints()).awaitRunning();
    String beforeAnyRow = first.savepoint();
    topic.send("a", "b", "much too long");
    OneTable.awaitRead(first, 3);
    first.checkpoint();
    awaitEachOnce(2);
    assertThatThrownBy(() -> Program.forget(options)).hasMessageContaining("is running");
    String newest = first.stopWithSavepoint();
    assertThatThrownBy(() -> start(flink.job()))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("MySqlSink.forget(name, target)")
        .hasMessageNotContainingAny("sink.name", "state.dir", "--forget");

    Program.forget(options);

    assertThat(db.count("dead_letters")).isZero();
    for (String old : List.of(beforeAnyRow, newest)) {
      assertThat(start(flink.job().restore(old)).awaitFailure())
          .hasStackTraceContaining("forget its history");
    }
    awaitEachOnce(2);
    db.execute("TRUNCATE events");
    RunningJob second = start(flink.job());
    awaitEachOnce(2);
    String later = second.stopWithSavepoint();
    topic.send("c");
    start(flink.job().restore(later).parallelism(1));
    awaitEachOnce(3);
    assertThat(db.count("dead_letters")).isOne();
  }

  /** Before its first batch or checkpoint, a writer holds no lock that would show it. */
  @Test
  @Tag(Tags.FAULTS)
  void aRunThatForgetCannotSeeStopsAndWritesNothing() {
    RunningJob job = start(flink.job().manualCheckpoints()).awaitRunning();

    Program.forget(options);
    topic.send(24_000, i -> "a" + i);

    assertThat(job.awaitFailure()).hasStackTraceContaining("forget its history");
    assertThat(db.count("events") + db.count("sink_staging")).isZero();
  }

  @Test
  void aJobNamesItsOptionForget() throws Exception {
    topic.send("a");
    RunningJob first = startJob();
    awaitEachOnce(1);
    first.stopWithSavepoint();
    assertThatThrownBy(this::startJob)
        .hasMessageContaining("once with --forget")
        .hasMessageNotContainingAny("sink.name", "MySqlSink");

    db.execute("TRUNCATE events");
    StreamExecutionEnvironment env = new StreamExecutionEnvironment().enableCheckpointing(1000);
    Program.JOB.define(env, List.of(db.args(topic.args("--forget"))));

    assertThat(env.getTransformations()).isEmpty();
    startJob();
    awaitEachOnce(1);
    assertThat(Program.JOB.command().help())
        .contains("--forget", "--state.dir")
        .doesNotContain("bin/run");
  }

  /** A supervisor such as systemd repeats a command, and a variable is easily left set. */
  @Test
  @Tag(Tags.FAULTS)
  void forgetDropsTheCheckpointsAndNeverRunsTheJob(@TempDir Path state) {
    topic.send("a", "b");
    runEmbedded(state, 2);
    db.execute("TRUNCATE events");

    for (var forget :
        List.of(embedded(state).args("--forget"), embedded(state).env("JOB_FORGET", "true"))) {
      try (ChildProcess run = forget.start()) {
        Await.until("its end or a row", () -> !run.isAlive() || db.count("events") > 0);
        assertThat(db.count("events")).isZero();
        assertThat(run.awaitSuccess().output()).contains("without --forget");
      }
    }

    assertThat(runEmbedded(state, 2)).doesNotContain("Resuming");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSinkWithPositionsReadsItsTopicAgain() {
    OneTable table = OneTable.create(db, topic, flink, "id INT", "--sink.name=mine");
    String savepoint = table.startWithOneRow().stopWithSavepoint();
    db.execute("TRUNCATE t");

    MySqlSink.forget("mine", Target.require(MySql.from(options), "t", List.of()));

    assertThat(table.start(flink.job().restore(savepoint)).awaitFailure())
        .hasStackTraceContaining("forget its history");
    table.runToTheEnd();
    table.awaitIds(1);
  }

  private ChildProcess.Builder embedded(Path state) {
    return ChildProcess.java(Program.class)
        .args(db.args(topic.args()))
        .args("--state.dir", state.toString(), "-Dexecution.checkpointing.interval=300ms");
  }

  private String runEmbedded(Path state, int rows) {
    try (ChildProcess job = embedded(state).start()) {
      job.await("the rows", () -> db.count("events") >= rows);
      job.interrupt();
      awaitEachOnce(rows);
      return job.output();
    }
  }

  private RunningJob start(Flink.JobBuilder settings) {
    return settings.start(env -> Program.define(env, options));
  }

  private RunningJob startJob() {
    return flink.job().start(env -> Program.JOB.define(env, List.of(db.args(topic.args()))));
  }

  private void awaitEachOnce(int rows) {
    assertThat(db.query("SELECT COUNT(*), COUNT(DISTINCT body) FROM events"))
        .eventuallyHasRows(row(rows, rows));
  }

  static final class Program {
    static final Job JOB =
        new Job(
                new Command(
                    "events",
                    "Stores each message.",
                    List.of(
                        MySqlOptions.URL,
                        MySqlOptions.USERNAME,
                        MySqlOptions.PASSWORD,
                        KafkaOptions.BOOTSTRAP_SERVERS,
                        KafkaOptions.TOPIC)),
                options -> List.of(options.get(KafkaOptions.TOPIC)),
                Program::define)
            .withForget(Program::forget);

    public static void main(String[] args) throws Exception {
      JOB.run(args);
    }

    @SuppressWarnings("JavaTimeDefaultTimeZone")
    static void define(StreamExecutionEnvironment env, Options options) {
      String url = options.get(MySqlOptions.URL);
      String username = options.get(MySqlOptions.USERNAME);
      String password = options.get(MySqlOptions.PASSWORD);
      KafkaSource<String> source =
          KafkaSource.<String>builder()
              .setBootstrapServers(options.get(KafkaOptions.BOOTSTRAP_SERVERS))
              .setTopics(options.get(KafkaOptions.TOPIC))
              .setValueOnlyDeserializer(new SimpleStringSchema())
              .build();
      DataStream<String> events =
          env.fromSource(source, WatermarkStrategy.noWatermarks(), "Kafka").uid("kafka");

      MySql mysql = MySql.of(url, username, password);
      Target target = Target.require(mysql, "events", List.of("body", "received_at"));
      MySqlSink.builder("events", target, (String e) -> new Object[] {e, LocalDateTime.now()})
          .attachTo(events);
    }

    static void forget(Options options) {
      MySqlSink.forget("events", Target.require(MySql.from(options), "events", List.of()));
    }

    private Program() {}
  }
}
