package dev.flinkmysql.twopc;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.flinkmysql.testkit.BenchRun;
import java.io.IOException;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * The job's peer in {@link Bench}: the stock Kafka source with the stock XA sink. It knows the
 * order of the messages' fields, and checks no value.
 */
public final class StockXaBench {
  private StockXaBench() {}

  /** Takes the URL, the username, the password, the brokers and the topic. */
  public static void main(String[] args) throws Exception {
    var env = StreamExecutionEnvironment.getExecutionEnvironment(BenchRun.stockTuning());
    KafkaSource<String[]> source =
        KafkaSource.<String[]>builder()
            .setBootstrapServers(args[3])
            .setTopics(args[4])
            .setValueOnlyDeserializer(new Fields())
            .build();
    env.fromSource(source, WatermarkStrategy.noWatermarks(), "orders")
        .sinkTo(StockSink.of(args[0], args[1], args[2], Orders.INSERT, StockXaBench::bind));
    env.execute();
  }

  private static void bind(PreparedStatement insert, String[] fields) throws SQLException {
    for (int i = 0; i < fields.length; i++) {
      insert.setString(i + 1, fields[i]);
    }
  }

  private static final class Fields extends AbstractDeserializationSchema<String[]> {
    private static final long serialVersionUID = 1;
    private static final JsonFactory JSON = new JsonFactory();

    @Override
    public String[] deserialize(byte[] message) throws IOException {
      String[] fields = new String[6];
      int next = 0;
      try (JsonParser json = JSON.createParser(message)) {
        for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
          if (token.isScalarValue()) {
            fields[next++] = json.getText();
          }
        }
      }
      return fields;
    }
  }
}
