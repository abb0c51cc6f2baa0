package dev.flinkmysql.join;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.join.lookup.LookupTable;
import dev.flinkmysql.testkit.Cost;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.Meter;
import java.io.Serializable;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;

/**
 * One run of the benchmark for the lookup alone: generated keys in, each answer checked. It is
 * timed from the first key to the last answer, so planning and deployment do not count.
 */
record LookupRun(Form form, Keys keys, int count) implements Serializable {
  static final int USERS = 1_000_000;

  enum Form {
    STOCK,
    SQL,
    DATASTREAM
  }

  enum Keys {
    UNIFORM,
    /** The user of rank r clicks in proportion to 1/r. */
    SKEWED,
    /** Uniform, at 100 a second. */
    PACED;

    long user(long n) {
      double random = new SplittableRandom(n).nextDouble();
      // The factor scatters the popular users over the table.
      return this == SKEWED
          ? ((long) Math.pow(USERS, random)) * 7_919 % USERS
          : (long) (random * USERS);
    }
  }

  private static final TypeInformation<Row> INPUT =
      Types.ROW_NAMED(new String[] {"n", "user_name"}, Types.LONG, Types.STRING);
  private static final TypeInformation<Row> OUTPUT =
      Types.ROW(Types.LONG, Types.LONG, Types.STRING, Types.INT);

  /** When each key entered and left the lookup. The cluster shares this JVM. */
  private static long[] entered = {};

  private static long[] left = {};

  Cost cost(Database db, Flink flink) {
    Cost cost = Meter.inThisJvm(db.server(), () -> run(db, flink));
    long first = Arrays.stream(entered).min().orElseThrow();
    return cost.withTime(Duration.ofNanos(Arrays.stream(left).max().orElseThrow() - first));
  }

  /** The time that each key spent in the lookup, in rising order. */
  long[] latencies(Database db, Flink flink) {
    run(db, flink);
    long warm = Arrays.stream(entered).min().orElseThrow() + Duration.ofSeconds(1).toNanos();
    return IntStream.range(0, count)
        .filter(n -> entered[n] > warm)
        .mapToLong(n -> left[n] - entered[n])
        .sorted()
        .toArray();
  }

  private void run(Database db, Flink flink) {
    prepare(count);
    flink
        .job()
        .withoutTestDefaults()
        .noRestarts()
        .set("pipeline.object-reuse", "true")
        .set(SqlForm.lookupDefaults())
        .start(env -> join(db, generate(env)).map(this::check).sinkTo(new DiscardingSink<>()))
        .awaitFinished(Duration.ofHours(1));
    assertThat(Arrays.stream(left).filter(time -> time == 0).count()).as("unanswered").isZero();
  }

  private static void prepare(int count) {
    entered = new long[count];
    left = new long[count];
  }

  private DataStream<Row> generate(StreamExecutionEnvironment env) {
    DataStream<Long> numbers = env.fromSequence(0, count - 1);
    if (keys != Keys.PACED) {
      return numbers.map(this::enter, INPUT);
    }
    // In a task of its own, because a sleeping task could not pass answers on.
    env.setBufferTimeout(0);
    return numbers.map(LookupRun::pace).map(this::enter, INPUT).startNewChain();
  }

  /** Each of the two subtasks sends 50 a second. */
  private static Long pace(Long n) throws InterruptedException {
    Thread.sleep(20);
    return n;
  }

  private Row enter(Long n) {
    long user = keys.user(n);
    entered[n.intValue()] = System.nanoTime();
    return Row.of(n, "user" + user);
  }

  private Long check(Row row) {
    long n = row.<Long>getFieldAs(0);
    long user = keys.user(n);
    if (left[(int) n] != 0
        || row.<Long>getFieldAs(1) != user
        || !row.<String>getFieldAs(2).equals("user" + user)
        || row.<Integer>getFieldAs(3) != user % 90) {
      throw new IllegalStateException("A wrong or repeated answer for user " + user + ": " + row);
    }
    left[(int) n] = System.nanoTime();
    return n;
  }

  private DataStream<Row> join(Database db, DataStream<Row> input) {
    String url = StockJoin.url(db);
    if (form == Form.DATASTREAM) {
      return LookupTable.of(MySql.of(url, db.username(), db.password()), "user_data_for_join")
          .by("user_name")
          .select("id", "user_name", "age")
          .join(
              input,
              click -> click.getField(1),
              (click, user) ->
                  Row.of(
                      click.getField(0),
                      user.getLong("id"),
                      user.getString("user_name"),
                      user.getLong("age").intValue()),
              OUTPUT);
    }
    StreamTableEnvironment sql = StreamTableEnvironment.create(input.getExecutionEnvironment());
    sql.createTemporaryView(
        "clicks", input, Schema.newBuilder().columnByExpression("t", "PROCTIME()").build());
    sql.executeSql(StockJoin.users(db, form == Form.STOCK ? "jdbc" : "mysql-lookup", Map.of()));
    return sql.toDataStream(
        sql.sqlQuery(
            """
            SELECT c.n, u.id, u.user_name, u.age FROM clicks AS c
            LEFT JOIN users FOR SYSTEM_TIME AS OF c.t AS u ON u.user_name = c.user_name
            """));
  }
}
