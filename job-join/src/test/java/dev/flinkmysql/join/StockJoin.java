package dev.flinkmysql.join;

import dev.flinkmysql.testkit.BenchRun;
import dev.flinkmysql.testkit.ChildProcess;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Topic;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.table.api.TableEnvironment;

/** The benchmark's peer: the job's query and tables on the stock connectors, tuned. */
public final class StockJoin {
  private StockJoin() {}

  /** For every peer. TLS would cost the stock lookup more than ours: it makes more round trips. */
  static String url(Database db) {
    return db.url() + "?sslMode=DISABLED&allowPublicKeyRetrieval=true";
  }

  static String users(Database db, String connector, Map<String, String> cache) {
    return """
        CREATE TABLE users (id BIGINT, user_name STRING, age INT) WITH (
          'connector' = '%s', 'url' = '%s', 'table-name' = 'user_data_for_join',
          'username' = '%s', 'password' = '%s' %s)
        """
        .formatted(
            connector,
            url(db) + (connector.equals("jdbc") ? "&useServerPrepStmts=true" : ""),
            db.username(),
            db.password(),
            cache.entrySet().stream()
                .map(option -> ", '%s' = '%s'".formatted(option.getKey(), option.getValue()))
                .collect(Collectors.joining()));
  }

  /** A process that reads the topic to its present end. */
  static ChildProcess.Builder command(BenchRun run, Topic topic, Map<String, String> cache) {
    Database db = run.db();
    return run.java(StockJoin.class)
        .args(
            """
        CREATE TABLE clicks (
          `user` STRING, site STRING, `time` TIMESTAMP(6), t AS PROCTIME(),
          topic STRING METADATA VIRTUAL, `partition` INT METADATA VIRTUAL, `offset` BIGINT METADATA VIRTUAL
        ) WITH (
          'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s', 'format' = 'json',
          'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset')
        """
                .formatted(topic.name(), topic.server().bootstrapServers()))
        .args(users(db, "jdbc", cache))
        .args(
            """
        CREATE TABLE wide_table (
          id BIGINT, site STRING, user_name STRING, age INT, ts TIMESTAMP(6),
          topic STRING, kafka_partition INT, kafka_offset BIGINT,
          PRIMARY KEY (topic, kafka_partition, kafka_offset) NOT ENFORCED
        ) WITH (
          'connector' = 'jdbc', 'url' = '%s&rewriteBatchedStatements=true', 'table-name' = 'wide_table',
          'username' = '%s', 'password' = '%s', 'sink.buffer-flush.max-rows' = '5000')
        """
                .formatted(url(db), db.username(), db.password()))
        .args(
            """
        INSERT INTO wide_table
        SELECT u.id, c.site, COALESCE(u.user_name, c.`user`), u.age, c.`time`, c.topic, c.`partition`, c.`offset`
        FROM clicks AS c LEFT JOIN users FOR SYSTEM_TIME AS OF c.t AS u ON u.user_name = c.`user`
        """);
  }

  public static void main(String[] statements) throws Exception {
    TableEnvironment sql = TableEnvironment.create(BenchRun.stockTuning());
    for (String statement : statements) {
      sql.executeSql(statement).await();
    }
  }
}
