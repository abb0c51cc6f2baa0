package dev.flinkmysql.common.kafka;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.Command;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Tags;
import dev.flinkmysql.testkit.Topic;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@FlinkMySqlTest
class KafkaTopicIT {
  private static final AtomicInteger READ = new AtomicInteger();
  private static final Command COMMAND = new Command("test", "", KafkaOptions.ALL);

  @Test
  void readsCommittedMessagesThroughSaslAndStopsAtTheEnd(Topic topic, Flink flink) {
    topic.send("plain");
    topic.sendCommitted("committed");
    topic.sendAborted("aborted", "aborted");
    KafkaTopic source = require(saslArgs(topic, UnaryOperator.identity()));

    List<String> read =
        flink
            .job()
            .call(
                () ->
                    source
                        .read(StreamExecutionEnvironment.getExecutionEnvironment())
                        .map(message -> new String(message.value(), UTF_8))
                        .executeAndCollect(10));

    assertThat(read).containsExactlyInAnyOrder("plain", "committed");
  }

  @Test
  void aBoundedReadFinishesAfterARestore(Topic topic, Flink flink) {
    int messages = 10_000;
    topic.send(messages, i -> "message");
    KafkaTopic source = require(topic.args("--kafka.bounded"));
    RunningJob first = flink.start(env -> count(source.read(env), 20));
    Await.until("the first message", () -> READ.get() > 0);
    String savepoint = first.stopWithSavepoint();
    assertThat(READ).hasValueLessThan(messages);
    topic.send("too late");

    flink.job().restore(savepoint).start(env -> count(source.read(env), 0)).awaitFinished();

    assertThat(READ).hasValue(messages);
  }

  private static void count(DataStream<Message> messages, long millisEach) {
    messages
        .map(
            message -> {
              Thread.sleep(millisEach);
              return READ.incrementAndGet();
            })
        .sinkTo(new DiscardingSink<>());
  }

  @Test
  void aWrongPasswordIsRefusedAndNotShown(Topic topic) {
    String[] args = saslArgs(topic, value -> value.replace("password=\"", "password=\"mistyped"));

    assertThatThrownBy(() -> require(args))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("Authentication failed")
        .hasMessageNotContaining("mistyped");
    String[] unquoted = saslArgs(topic, value -> value.replace("password=\"", "\"mistyped"));
    assertThatThrownBy(() -> require(unquoted))
        .isInstanceOf(Refusal.class)
        .hasMessageContaining("sasl.jaas.config is not of the form")
        .hasNoCause();
  }

  @Test
  void theLoginModuleMayHaveTheNameInFlinksManual(Topic topic) {
    String shaded = "org.apache.flink.kafka.shaded.org.apache.kafka.";

    KafkaTopic source =
        require(saslArgs(topic, value -> value.replace("org.apache.kafka.", shaded)));

    assertThat(source.id()).isEqualTo(topic.id());
  }

  /** Polls end early here, also next to a transaction's marker and at a change of partition. */
  @Test
  void largeCompressedMessagesArriveOnceAndInOrder(Topic topic, Flink flink) {
    String padding = "x".repeat(900_000);
    topic.sendCompressed(20, i -> i + " " + padding);
    topic.sendAborted("aborted", "aborted");
    topic.sendCompressed(20, i -> (20 + i) + " " + padding.repeat(i == 5 ? 6 : 1));
    KafkaTopic source = require(topic.args("--kafka.bounded"));

    List<Integer> read =
        flink
            .job()
            .parallelism(1)
            .noRestarts()
            .call(
                () ->
                    source
                        .read(StreamExecutionEnvironment.getExecutionEnvironment())
                        .map(m -> Integer.valueOf(new String(m.value(), 0, 2, UTF_8).strip()))
                        .executeAndCollect(100));

    assertThat(read).hasSize(40).doesNotHaveDuplicates();
    assertThat(read.stream().filter(number -> number % 2 == 0).toList()).isSorted();
  }

  @Test
  void ordinaryMessagesLeaveNoErrorInTheLog(Topic topic, Flink flink) throws IOException {
    Path log = Path.of(System.getProperty("testkit.log", "target/logs/flink.log"));
    String padding = "x".repeat(50_000);
    topic.sendCompressed(400, i -> padding);
    KafkaTopic source = require(topic.args("--kafka.bounded"));
    long before = pollErrors(log);

    flink
        .job()
        .parallelism(1)
        .start(env -> source.read(env).sinkTo(new DiscardingSink<>()))
        .awaitFinished();

    assertThat(pollErrors(log)).isEqualTo(before);
  }

  private static long pollErrors(Path log) throws IOException {
    try (Stream<String> lines = Files.lines(log, ISO_8859_1)) {
      return lines.filter(line -> line.contains("Deserializers with error")).count();
    }
  }

  @Test
  void aMissingTopicAndUnsafeSettingsAreRefused(Topic topic) {
    String brokers = "--kafka.bootstrap-servers=" + topic.server().bootstrapServers();

    assertThatThrownBy(() -> require(brokers, "--kafka.topic=absent"))
        .hasMessageContaining("has no topic 'absent'");
    assertThatThrownBy(
            () -> require(topic.args("--kafka.properties.isolation.level=read_uncommitted")))
        .hasMessageContaining("Remove kafka.properties.isolation.level");
  }

  @Test
  @Tag(Tags.FAULTS)
  void aSilentBrokerIsRefused() throws IOException {
    try (ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
      String brokers = "--kafka.bootstrap-servers=localhost:" + silent.getLocalPort();

      assertThatThrownBy(() -> require(brokers, "--kafka.topic=t"))
          .isInstanceOf(Refusal.class)
          .hasMessageContaining("no answer in 8 s");
    }
  }

  private static String[] saslArgs(Topic topic, UnaryOperator<String> edit) {
    List<String> args =
        new ArrayList<>(List.of("--kafka.bounded", "--kafka.topic=" + topic.name()));
    args.add("--kafka.bootstrap-servers=" + topic.server().saslBootstrapServers());
    topic
        .server()
        .saslProperties()
        .forEach((key, value) -> args.add("--kafka.properties." + key + "=" + edit.apply(value)));
    return args.toArray(String[]::new);
  }

  private static KafkaTopic require(String... args) {
    return KafkaTopic.require(COMMAND.parse(List.of(args)));
  }
}
