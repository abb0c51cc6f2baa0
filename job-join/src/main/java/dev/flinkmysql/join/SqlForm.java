package dev.flinkmysql.join;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_BUFFER_CAPACITY;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_OUTPUT_MODE;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_TIMEOUT;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.join.connector.MySqlLookupFactory;
import dev.flinkmysql.join.lookup.BatchedLookup;
import dev.flinkmysql.join.lookup.LookupJoin;
import dev.flinkmysql.join.writer.WideColumn;
import dev.flinkmysql.join.writer.WideRow;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Expressions;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.SqlParserException;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.api.config.ExecutionConfigOptions.AsyncOutputMode;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.expressions.Expression;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/** The join in Flink SQL. The query is in {@code enrich.sql}. */
final class SqlForm {
  /**
   * A message as the query sees it. The records in flight are in savepoints, and Flink SQL restores
   * rows only to exactly the same type. This type has no field for the message's key, so {@link
   * #withKeyInTopic} puts the key into the topic.
   */
  private static final DataType ORIGIN =
      DataTypes.STRUCTURED(
          Message.class,
          DataTypes.FIELD("topic", DataTypes.STRING()),
          DataTypes.FIELD("partition", DataTypes.INT().notNull().bridgedTo(int.class)),
          DataTypes.FIELD("offset", DataTypes.BIGINT().notNull().bridgedTo(long.class)),
          DataTypes.FIELD("value", DataTypes.BYTES()));

  private SqlForm() {}

  /** Appends a space and the key in hexadecimal to the topic, whose name never has a space. */
  static Message withKeyInTopic(Message message) {
    if (message.key() == null) {
      return message;
    }
    String topic = message.topic() + " " + HexFormat.of().formatHex(message.key());
    return new Message(topic, message.partition(), message.offset(), message.value());
  }

  private static Message withKeyFromTopic(Message message) {
    String[] parts = message.topic().split(" ", 2);
    byte[] key = parts.length == 1 ? null : HexFormat.of().parseHex(parts[1]);
    return new Message(parts[0], message.partition(), message.offset(), key, message.value());
  }

  /** The two names are those of the tables in the query. */
  static DataStream<WideRow> enrich(
      String streamName,
      DataStream<?> stream,
      String dimensionName,
      LookupJoin dimension,
      List<WideColumn> columns)
      throws IOException {
    FlinkDefaults.apply(stream.getExecutionEnvironment(), lookupDefaults());
    StreamTableEnvironment sql = StreamTableEnvironment.create(stream.getExecutionEnvironment());

    Schema.Builder fields = Schema.newBuilder();
    for (Column field : sql.fromDataStream(stream).getResolvedSchema().getColumns()) {
      fields.column(
          field.getName(), field.getName().equals("origin") ? ORIGIN : field.getDataType());
    }
    sql.createTemporaryView(
        streamName, stream, fields.columnByExpression("proc_time", "PROCTIME()").build());
    sql.createTemporaryTable(dimensionName, MySqlLookupFactory.describe(dimension));

    try (InputStream file = SqlForm.class.getResourceAsStream("enrich.sql")) {
      Table result = sql.sqlQuery(new String(Objects.requireNonNull(file).readAllBytes(), UTF_8));
      Expression[] inTurn =
          Stream.concat(Stream.of("origin"), columns.stream().map(WideColumn::name))
              .map(Expressions::$)
              .toArray(Expression[]::new);
      return withStableIds(sql.toDataStream(result.select(inTurn)))
          .map(SqlForm::wide, WideRow.TYPE)
          .name("to wide row");
    } catch (TableException | ValidationException | SqlParserException e) {
      throw new Refusal(
          """
          Flink cannot plan enrich.sql: %s
          %s has %s
          %s has %s
          The two sides of ON must be of one kind, and the dimension's must not be the narrower one.\
          """
              .formatted(
                  String.valueOf(e.getMessage()).lines().findFirst().orElse(""),
                  streamName,
                  sql.from(streamName).getResolvedSchema(),
                  dimensionName,
                  sql.from(dimensionName).getResolvedSchema()),
          e);
    }
  }

  private static WideRow wide(Row row) {
    @Nullable Object[] values = new Object[row.getArity() - 1];
    for (int i = 0; i < values.length; i++) {
      values[i] = row.getField(i + 1);
    }
    return WideRow.of(withKeyFromTopic(row.getFieldAs(0)), values);
  }

  /**
   * A lookup's state holds the records in flight. Flink gives SQL operators ids only in a compiled
   * plan, which cannot have a DataStream at either end. Ids derived from the graph would lose that
   * state whenever an operator is added or chained differently.
   */
  private static DataStream<Row> withStableIds(DataStream<Row> rows) {
    var lookups =
        rows.getTransformation().getTransitivePredecessors().stream()
            .filter(operator -> operator.getName().contains("LookupJoin"))
            .toList();
    for (int i = 0; i < lookups.size(); i++) {
      lookups.get(i).setUid("sql-lookup-" + (lookups.size() - i));
    }
    return rows;
  }

  /** The settings that {@code LookupJoin} uses in the DataStream form, where they are explained. */
  static Configuration lookupDefaults() {
    return new Configuration()
        .set(TABLE_EXEC_ASYNC_LOOKUP_BUFFER_CAPACITY, BatchedLookup.CAPACITY)
        .set(TABLE_EXEC_ASYNC_LOOKUP_OUTPUT_MODE, AsyncOutputMode.ALLOW_UNORDERED)
        .set(TABLE_EXEC_ASYNC_LOOKUP_TIMEOUT, Duration.ZERO);
  }
}
