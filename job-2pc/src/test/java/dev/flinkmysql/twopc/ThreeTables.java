package dev.flinkmysql.twopc;

import static dev.flinkmysql.testkit.Row.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.kafka.KafkaTopic;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Row;
import dev.flinkmysql.testkit.Topic;
import dev.flinkmysql.twopc.bookkeeping.Bookmark;
import dev.flinkmysql.twopc.sink.MySqlSink;
import dev.flinkmysql.twopc.sink.SinkBuilder;
import dev.flinkmysql.twopc.sink.SinkHistory;
import dev.flinkmysql.twopc.sink.Target;
import dev.flinkmysql.twopc.sink.Upsert;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * One topic written to a table with no key, to counters and to a changelog's table, with a model of
 * what each must hold. A message is {@code ID KEY put}, {@code ID KEY delete} or broken.
 */
final class ThreeTables {
  private static final List<String> TABLES = List.of("log", "counters", "latest");
  private static final int PARTITIONS = 3;
  private static final int KEYS = 30;
  private static final int COUNTERS = 4;

  /** The tasks run in this JVM. By table and partition, the last offset that a writer has got. */
  private static final Map<String, Long> READ = new ConcurrentHashMap<>();

  private static final AtomicBoolean FUSE = new AtomicBoolean();

  private final Database db;
  private final Topic topic;
  private final long[] sent = new long[PARTITIONS];
  private final List<Row> log = new ArrayList<>();
  private final List<Row> deadLetters = new ArrayList<>();
  private final Map<Integer, Integer> counters = new TreeMap<>();
  private final Map<Integer, Integer> latest = new TreeMap<>();
  private int nextId;

  ThreeTables(Database db, Topic topic) {
    this.db = Scenario.grant(db);
    this.topic = topic;
    db.execute(
        "CREATE TABLE log (id INT NOT NULL)",
        "CREATE TABLE counters (k INT PRIMARY KEY, n INT NOT NULL)",
        "CREATE TABLE latest (k INT PRIMARY KEY, id INT NOT NULL)");
  }

  static Topic newTopic() {
    return Topic.create(PARTITIONS);
  }

  /** Each sink has a source of its own, since each has its own positions. */
  void define(StreamExecutionEnvironment env, boolean xa) {
    READ.clear();
    MySql mysql = MySql.of(db.url(), db.username(), db.password());
    KafkaTopic kafka =
        KafkaTopic.require(ExactlyOnceJob.JOB.command().parse(List.of(topic.args())));
    for (String table : TABLES) {
      Bookmark bookmark = new SinkHistory(mysql, db.name(), table).bookmarkIn(kafka);
      DataStream<Message> messages = kafka.read(env, bookmark.start());
      messages.getTransformation().setUid("source of " + table);
      SinkBuilder<Message> sink =
          MySqlSink.builder(
                  table, Target.require(mysql, table, List.of()), (Message m) -> map(table, m))
              .positions(bookmark, message -> message);
      switch (table) {
        case "log" -> sink.alwaysWriteAhead(!xa);
        case "counters" -> sink.upsert(new Upsert(List.of("n"), null));
        default -> sink.changes(List.of("k"), message -> words(message)[2].equals("delete"));
      }
      sink.attachTo(messages);
    }
  }

  private static Object[] map(String table, Message message) throws BadRecord {
    if (FUSE.getAndSet(false)) {
      throw new IllegalStateException("A task was told to fail");
    }
    READ.put(table + message.partition(), message.offset());
    String[] words = words(message);
    if (words.length == 1) {
      if (table.equals("log")) {
        throw new BadRecord("broken");
      }
      return null;
    }
    return switch (table) {
      case "log" -> new Object[] {words[0]};
      case "counters" -> new Object[] {Integer.parseInt(words[0]) % COUNTERS, 1};
      default -> new Object[] {words[1], words[0]};
    };
  }

  private static String[] words(Message message) {
    return new String(message.value(), UTF_8).split(" ");
  }

  /** Sends some messages to each partition. All those of a key go to the same one. */
  void send(Random random) {
    for (int partition = 0; partition < PARTITIONS; partition++) {
      String[] messages = new String[2 + random.nextInt(20)];
      for (int i = 0; i < messages.length; i++) {
        int key = random.nextInt(KEYS / PARTITIONS) * PARTITIONS + partition;
        messages[i] =
            message(nextId++, key, i > 0 && random.nextInt(20) == 0, random.nextInt(4) == 0);
      }
      topic.sendTo(partition, messages);
      sent[partition] += messages.length;
    }
  }

  private String message(int id, int key, boolean broken, boolean delete) {
    if (broken) {
      deadLetters.add(row(id));
      return Integer.toString(id);
    }
    log.add(row(id));
    counters.merge(id % COUNTERS, 1, Integer::sum);
    latest.compute(key, (k, before) -> delete ? null : id);
    return id + " " + key + (delete ? " delete" : " put");
  }

  /** Fails the task that gets the next message. */
  void armFuse() {
    FUSE.set(true);
  }

  boolean fuseHasBlown() {
    return !FUSE.get();
  }

  /** Whether the newest message of each partition has reached each of the three writers. */
  boolean allIsRead() {
    return TABLES.stream()
        .allMatch(
            table ->
                IntStream.range(0, PARTITIONS)
                    .allMatch(p -> READ.getOrDefault(table + p, -1L) == sent[p] - 1));
  }

  /** The messages that the counters do not show yet. */
  long uncounted() {
    return log.size() - db.query("SELECT IFNULL(SUM(n), 0) FROM counters").number();
  }

  void assertEqualToModel() {
    assertThat(db.table("log")).hasRows(log);
    assertThat(db.table("counters")).hasRows(rows(counters));
    assertThat(db.table("latest")).hasRows(rows(latest));
    assertThat(db.query("SELECT CAST(message AS CHAR) FROM dead_letters")).hasRows(deadLetters);
  }

  private static List<Row> rows(Map<Integer, Integer> model) {
    return model.entrySet().stream().map(entry -> row(entry.getKey(), entry.getValue())).toList();
  }
}
