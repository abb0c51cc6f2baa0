package dev.flinkmysql.sql.jdbc;

import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SINK_BUFFER_FLUSH_INTERVAL;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SINK_BUFFER_FLUSH_MAX_ROWS;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SINK_MAX_RETRIES;
import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.SINK_PARALLELISM;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Index;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.jdbc.JdbcExecutionOptions;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsTargetColumnWriting;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/** What the planner sees of a MySQL table that is written. */
final class TableSink implements DynamicTableSink, SupportsTargetColumnWriting {
  private static final int BATCH_ROWS = 5000;

  private final MySql mysql;
  private final Table table;
  private final List<Field> fields;
  private final List<Integer> key;
  private final ReadableConfig options;
  private List<Integer> targets;
  private boolean deletes;

  /** {@code key} holds the positions of the declared primary key among the fields. */
  TableSink(
      MySql mysql, Table table, List<Field> fields, List<Integer> key, ReadableConfig options) {
    this.mysql = mysql;
    this.table = table;
    this.fields = fields;
    this.key = key;
    this.options = options;
    this.targets = IntStream.range(0, fields.size()).boxed().toList();
    List<String> names = key.stream().map(i -> fields.get(i).column().name()).toList();
    if (!key.isEmpty() && table.uniqueKeys().stream().noneMatch(index -> covers(index, names))) {
      throw new Refusal(
          """
          The PRIMARY KEY (%1$s) is declared, but %2$s has no such key in MySQL, so every update \
          and rerun would add a row. Declare the table's own key, or run:
            ALTER TABLE %3$s ADD UNIQUE KEY (%1$s);"""
              .formatted(Sql.quote(names), table.name(), table.name().sql()));
    }
  }

  private static boolean covers(Index index, List<String> columns) {
    return Set.copyOf(index.columns()).equals(Set.copyOf(columns))
        && index.parts().stream().allMatch(part -> part.prefix() == 0);
  }

  @Override
  public ChangelogMode getChangelogMode(ChangelogMode requested) {
    if (key.isEmpty() && !requested.equals(ChangelogMode.insertOnly())) {
      throw new Refusal(
          "This query updates its results, so %s needs a PRIMARY KEY, in MySQL and in Flink."
              .formatted(table.name()));
    }
    deletes = requested.contains(RowKind.DELETE);
    if (deletes) {
      mysql.check(
          connection -> {
            Privilege.require(connection, table, Privilege.DELETE);
            return true;
          });
    }
    return key.isEmpty() ? requested : ChangelogMode.upsert(false);
  }

  /** The columns that an INSERT leaves out keep their defaults, where Flink would send NULL. */
  @Override
  public boolean applyTargetColumns(int[][] paths) {
    targets = Arrays.stream(paths).map(path -> path[0]).toList();
    return true;
  }

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    List<Integer> written =
        targets.stream()
            .filter(i -> key.contains(i) || !fields.get(i).column().generated())
            .toList();
    WritePlan plan =
        new WritePlan(table, fields, written, key, !key.isEmpty() && !context.isBounded());
    JdbcExecutionOptions batching =
        JdbcExecutionOptions.builder()
            .withBatchSize(options.getOptional(SINK_BUFFER_FLUSH_MAX_ROWS).orElse(BATCH_ROWS))
            .withBatchIntervalMs(options.get(SINK_BUFFER_FLUSH_INTERVAL).toMillis())
            // Without a key, a batch whose answer was lost would be written twice.
            .withMaxRetries(key.isEmpty() ? 0 : options.get(SINK_MAX_RETRIES))
            .build();
    MySql target = mysql.with("rewriteBatchedStatements", "true");
    Sink<RowData> sink = init -> new BatchWriter(target, plan, batching, init.metricGroup());
    // Only one writer can keep a delete ahead of the row that takes its place.
    Integer writers = deletes && plan.keysCanCollide() ? Integer.valueOf(1) : null;
    return SinkV2Provider.of(sink, options.getOptional(SINK_PARALLELISM).orElse(writers));
  }

  @Override
  public DynamicTableSink copy() {
    TableSink copy = new TableSink(mysql, table, fields, key, options);
    copy.targets = targets;
    copy.deletes = deletes;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "MySQL " + table.name();
  }
}
