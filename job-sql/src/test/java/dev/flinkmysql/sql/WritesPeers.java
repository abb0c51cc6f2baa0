package dev.flinkmysql.sql;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.flinkmysql.common.mysql.Sql;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** The peers of {@link WritesBench}, each a process that runs until it is ended. */
public record WritesPeers(String url, String user, String password, String brokers, String topic) {
  private static final JsonFactory JSON = new JsonFactory();

  private record Total(long orders, BigDecimal amount) {}

  public static void main(String[] args) throws Exception {
    WritesPeers peers = new WritesPeers(args[1], args[2], args[3], args[4], args[5]);
    if (args[0].equals("stock")) {
      peers.stock();
    } else {
      for (int partition : List.of(0, 1)) {
        new Thread(() -> peers.loop(partition, args[0].equals("totals"))).start();
      }
    }
  }

  private void stock() throws Exception {
    Map<String, String> tuning =
        Map.of(
            "parallelism.default", "2",
            "execution.checkpointing.interval", "5 s",
            "execution.checkpointing.dir", Files.createTempDirectory("stock").toUri().toString(),
            "pipeline.object-reuse", "true",
            "table.exec.mini-batch.enabled", "true",
            "table.exec.mini-batch.allow-latency", "5 s",
            "table.exec.mini-batch.size", "100000");
    TableEnvironment tables = TableEnvironment.create(Configuration.fromMap(tuning));
    tables.executeSql(
        """
        CREATE TABLE orders (%s) WITH ('connector' = 'kafka', 'topic' = '%s',
          'properties.bootstrap.servers' = '%s', 'scan.startup.mode' = 'earliest-offset', 'format' = 'json')"""
            .formatted(WritesBench.FIELDS, topic, brokers));
    tables.executeSql(
        """
        CREATE TABLE totals (customer STRING PRIMARY KEY NOT ENFORCED, n BIGINT, amount DECIMAL(38, 2))
        WITH ('connector' = 'jdbc', 'table-name' = 'totals', 'url' = '%s%s', 'username' = '%s',
          'password' = '%s' %s)"""
            .formatted(url, Stock.REWRITE, user, password, Stock.LARGE_BATCHES));
    tables.executeSql(WritesBench.TOTALS).await();
  }

  /** No Flink and no checks. It writes each key's total once in 5 seconds, and at the end. */
  private void loop(int partition, boolean totals) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            brokers,
            "auto.offset.reset",
            "earliest",
            "max.poll.records",
            1_000);
    try (var kafka =
            new KafkaConsumer<>(
                settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        Connection mysql = DriverManager.getConnection(url, user, password)) {
      kafka.assign(List.of(new TopicPartition(topic, partition)));
      Map<String, Total> sums = new TreeMap<>();
      for (long written = System.nanoTime(); ; ) {
        List<String> rows = new ArrayList<>();
        var messages = kafka.poll(Duration.ofMillis(200));
        for (ConsumerRecord<byte[], byte[]> message : messages) {
          List<String> fields = fields(message.value());
          if (totals) {
            sums.merge(
                fields.get(1),
                new Total(1, new BigDecimal(fields.get(2))),
                (a, b) -> new Total(a.orders() + 1, a.amount().add(b.amount())));
          } else {
            rows.add("('" + String.join("','", fields) + "')");
          }
        }
        if (messages.isEmpty() || System.nanoTime() - written > 5e9) {
          sums.forEach(
              (key, sum) -> rows.add("('" + key + "'," + sum.orders() + "," + sum.amount() + ")"));
          sums.clear();
          written = System.nanoTime();
        }
        for (int from = 0; from < rows.size(); from += 1_000) {
          String values = String.join(",", rows.subList(from, Math.min(rows.size(), from + 1_000)));
          Sql.execute(
              mysql,
              totals
                  ? "INSERT INTO totals VALUES "
                      + values
                      + " ON DUPLICATE KEY UPDATE n = n + VALUES(n), amount = amount + VALUES(amount)"
                  : "INSERT INTO log VALUES " + values);
        }
      }
    } catch (IOException | SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private static List<String> fields(byte[] message) throws IOException {
    List<String> fields = new ArrayList<>();
    try (JsonParser json = JSON.createParser(message)) {
      for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
        if (token.isScalarValue()) {
          fields.add(json.getText());
        }
      }
    }
    return fields;
  }
}
