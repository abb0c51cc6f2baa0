package dev.flinkmysql.sql;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.flinkmysql.testkit.BenchRun;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** The main classes of the programs that {@link Bench} compares the job with. */
final class BenchPeers {
  private BenchPeers() {}

  /** Runs its arguments as statements, on Flink's own connectors. */
  public static final class StockScript {
    private StockScript() {}

    public static void main(String[] statements) throws Exception {
      Configuration config = BenchRun.stockTuning();
      String script = String.join(";", statements);
      if (!script.contains("'connector' = 'kafka'")) {
        // A stock scan that is restored from a checkpoint loses rows.
        config.removeConfig(CheckpointingOptions.CHECKPOINTING_INTERVAL);
      }
      if (script.contains("GROUP BY")) {
        config.setString("table.exec.mini-batch.enabled", "true");
        config.setString("table.exec.mini-batch.allow-latency", "5 s");
        config.setString("table.exec.mini-batch.size", "100000");
      }
      TableEnvironment tables = TableEnvironment.create(config);
      for (String statement : statements) {
        tables.executeSql(statement).await();
      }
    }
  }

  /** Appends a topic's messages to the table orders on two threads, with no Flink and no checks. */
  public record PlainLoop(String url, String user, String password, String brokers, String topic) {
    private static final JsonFactory JSON = new JsonFactory();

    public static void main(String[] args) {
      PlainLoop loop = new PlainLoop(args[0], args[1], args[2], args[3], args[4]);
      for (int partition : List.of(0, 1)) {
        new Thread(() -> loop.append(partition)).start();
      }
    }

    private void append(int partition) {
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
          Connection mysql = DriverManager.getConnection(url, user, password);
          Statement insert = mysql.createStatement()) {
        insert.setEscapeProcessing(false);
        kafka.assign(List.of(new TopicPartition(topic, partition)));
        while (true) {
          StringJoiner rows = new StringJoiner(",");
          for (ConsumerRecord<byte[], byte[]> message : kafka.poll(Duration.ofMillis(200))) {
            rows.add(row(message.value()));
          }
          if (rows.length() > 0) {
            insert.execute("INSERT INTO orders VALUES " + rows);
          }
        }
      } catch (IOException | SQLException e) {
        throw new IllegalStateException(e);
      }
    }

    private static String row(byte[] message) throws IOException {
      StringJoiner row = new StringJoiner("','", "('", "')");
      try (JsonParser json = JSON.createParser(message)) {
        for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
          if (token.isScalarValue()) {
            row.add(json.getText());
          }
        }
      }
      return row.toString();
    }
  }
}
