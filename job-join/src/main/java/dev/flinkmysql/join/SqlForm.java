package dev.flinkmysql.join;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_BUFFER_CAPACITY;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_OUTPUT_MODE;
import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_ASYNC_LOOKUP_TIMEOUT;

import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.join.connector.MySqlLookupFactory;
import dev.flinkmysql.join.lookup.Lookup;
import dev.flinkmysql.join.lookup.LookupTable;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Objects;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.api.config.ExecutionConfigOptions.AsyncOutputMode;

/** The join in Flink SQL. The query is in {@code enrich.sql}. */
final class SqlForm {
  private SqlForm() {}

  static DataStream<WideRow> enrich(DataStream<Click> clicks, LookupTable users)
      throws IOException {
    FlinkDefaults.apply(clicks.getExecutionEnvironment(), lookupDefaults());
    StreamTableEnvironment sql = StreamTableEnvironment.create(clicks.getExecutionEnvironment());

    sql.createTemporaryView(
        "clicks",
        clicks,
        Schema.newBuilder().columnByExpression("proc_time", "PROCTIME()").build());
    Schema user =
        Schema.newBuilder()
            .column("id", "BIGINT")
            .column("user_name", "STRING")
            .column("age", "INT")
            .build();
    sql.createTemporaryTable("users", MySqlLookupFactory.describe(users).schema(user).build());

    try (InputStream file = SqlForm.class.getResourceAsStream("enrich.sql")) {
      String query = new String(Objects.requireNonNull(file).readAllBytes(), UTF_8);
      return withStableIds(sql.toDataStream(sql.sqlQuery(query), WideRow.class));
    }
  }

  /**
   * A lookup's state holds the clicks in flight. Flink gives SQL operators ids only in a compiled
   * plan, which cannot have a DataStream at either end. Ids derived from the graph would lose that
   * state whenever an operator is added or chained differently.
   */
  private static DataStream<WideRow> withStableIds(DataStream<WideRow> rows) {
    var lookups =
        rows.getTransformation().getTransitivePredecessors().stream()
            .filter(operator -> operator.getName().contains("LookupJoin"))
            .toList();
    for (int i = 0; i < lookups.size(); i++) {
      lookups.get(i).setUid("sql-lookup-" + (lookups.size() - i));
    }
    return rows;
  }

  /** What {@code AsyncLookup.applyTo} sets for the other form, for the same reasons. */
  static Configuration lookupDefaults() {
    return new Configuration()
        .set(TABLE_EXEC_ASYNC_LOOKUP_BUFFER_CAPACITY, Lookup.CAPACITY)
        .set(TABLE_EXEC_ASYNC_LOOKUP_OUTPUT_MODE, AsyncOutputMode.ALLOW_UNORDERED)
        .set(TABLE_EXEC_ASYNC_LOOKUP_TIMEOUT, Duration.ZERO);
  }
}
