package dev.flinkmysql.twopc;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.testkit.Await;
import dev.flinkmysql.testkit.Console;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.Query;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.RunningJob;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.FileUtils;

/** One fault for any sink: its TaskManager dies in a checkpoint that the sink has prepared for. */
final class Crash {
  static final int MESSAGES_PER_STEP = 400;

  /** The fate of the messages. */
  record Outcome(long sent, long stored, long lost, long duplicated) {
    void print(String sink) {
      Console.table(
          List.of("Sink", "Sent", "Stored", "Lost", "Duplicated"),
          List.of(Row.row(sink, sent, stored, lost, duplicated)));
    }
  }

  private Crash() {}

  static Outcome ofThisSink(Database db, String... options) throws IOException {
    return run(
        db,
        (messages, args) -> {
          args.addAll(List.of(options));
          Options parsed = ExactlyOnceJob.JOB.command().parse(args);
          SinkOptions sink = SinkOptions.from(parsed);
          Bookmark bookmark =
              sink.history().bookmarkIn(KafkaTopic.require(parsed, sink.readerName()));
          ExactlyOnceJob.write(messages, bookmark, sink);
        });
  }

  static Outcome run(Database db, BiConsumer<DataStream<Message>, List<String>> sink)
      throws IOException {
    Scenario.grant(db).execute("CREATE TABLE orders (id INT)");
    Path folder = Files.createTempDirectory("gate");
    Gate gate = new Gate(folder);
    try (Topic topic = Topic.create(2);
        Flink flink = Flink.create()) {
      List<String> args = new ArrayList<>(List.of(db.args(topic.args("--target.table=orders"))));
      RunningJob job =
          flink
              .job()
              .manualCheckpoints()
              .start(
                  env -> {
                    DataStream<Message> messages =
                        KafkaTopic.require(ExactlyOnceJob.JOB.command().parse(args)).read(env);
                    sink.accept(messages, args);
                    gate.attachTo(messages);
                  });
      send(topic, 0);
      Await.until("the first messages", () -> job.metric(Gate.SEEN) == MESSAGES_PER_STEP);
      job.checkpoint();
      Await.until("the first rows", () -> db.count("orders") == MESSAGES_PER_STEP);

      send(topic, MESSAGES_PER_STEP);
      Await.until("more messages", () -> job.metric(Gate.SEEN) == 2 * MESSAGES_PER_STEP);
      gate.holdAfter(0);
      CompletableFuture<String> checkpoint = CompletableFuture.supplyAsync(job::checkpoint);
      gate.awaitHolding();
      flink.killTaskManager();
      job.awaitRestarts(1);
      checkpoint.join();

      send(topic, 2 * MESSAGES_PER_STEP);
      // A partition is read in order, so its last message speaks for all before it.
      Query last =
          db.query(
              "SELECT COUNT(DISTINCT id) FROM orders WHERE id >= ?", 3 * MESSAGES_PER_STEP - 2);
      Await.until("the last rows", () -> !job.checkpoint().isEmpty() && last.number() == 2);
      job.stopWithSavepoint();
    } finally {
      FileUtils.deleteDirectory(folder.toFile());
    }
    long sent = 3 * MESSAGES_PER_STEP;
    long stored = db.count("orders");
    long distinct = db.query("SELECT COUNT(DISTINCT id) FROM orders").number();
    return new Outcome(sent, stored, sent - distinct, stored - distinct);
  }

  private static void send(Topic topic, int first) {
    topic.send(MESSAGES_PER_STEP, i -> "{\"id\": " + (first + i) + "}");
  }
}
