package dev.flinkmysql.sql.tables;

import static org.apache.flink.connector.jdbc.core.table.JdbcConnectorOptions.FILTER_HANDLING_POLICY;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.values.ColumnMapping;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.join.connector.JdbcTableLookup;
import dev.flinkmysql.sql.usage.Usage;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.jdbc.core.table.FilterHandlingPolicy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** What the planner sees of a MySQL table that is read. */
final class TableSource
    implements ScanTableSource,
        LookupTableSource,
        SupportsProjectionPushDown,
        SupportsFilterPushDown,
        SupportsLimitPushDown {
  private final MySql mysql;
  private final ReadableConfig options;
  private final Table table;
  private final Usage usage;
  private final Snapshots snapshots;
  private TableMapping fields;
  private final List<String> conditions = new ArrayList<>();
  private String limit = "";

  TableSource(
      MySql mysql,
      Table table,
      TableMapping fields,
      ReadableConfig options,
      Usage usage,
      Snapshots snapshots) {
    this.usage = usage;
    this.snapshots = snapshots;
    this.mysql = mysql;
    this.table = table;
    this.fields = fields;
    this.options = options;
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    TypeInformation<RowData> type =
        context.createTypeInformation(
            RowType.of(
                fields.columns().stream().map(ColumnMapping::type).toArray(LogicalType[]::new)));
    Scan scan = scan();
    return new DataStreamScanProvider() {
      @Override
      public DataStream<RowData> produceDataStream(
          ProviderContext provider, StreamExecutionEnvironment env) {
        if (env.getCheckpointConfig().isCheckpointingEnabled()) {
          return History.of(mysql, table, fields, conditions).addTo(env, type, usage);
        }
        Optional<DataStream<RowData>> shared =
            snapshots.add(
                new Snapshot.Part(
                    mysql,
                    fields,
                    fields.query(conditions) + limit,
                    type.createSerializer(env.getConfig().getSerializerConfig())),
                env,
                type);
        if (shared.isPresent()) {
          return shared.get();
        }
        var rows = env.fromSource(scan, WatermarkStrategy.noWatermarks(), asSummaryString(), type);
        // With the parallelism of its one writer, a copy is chained and needs no shuffle on disk.
        boolean oneWriter = env.getConfiguration().get(JdbcInsertSink.ONE_TRANSACTION);
        return oneWriter && scan.queries().size() == 1 ? rows.setParallelism(1) : rows;
      }

      @Override
      public boolean isBounded() {
        return true;
      }
    };
  }

  /** One query, and so one consistent snapshot, unless the table asks for partitions. */
  private Scan scan() {
    return new Scan(
        mysql,
        fields,
        ScanRanges.conditions(table, options).stream()
            .map(part -> Stream.concat(conditions.stream(), Stream.of(part)).toList())
            .map(where -> fields.query(where) + limit)
            .toList());
  }

  @Override
  public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
    return JdbcTableLookup.provider(mysql, table, fields, context, options);
  }

  /** Flink still applies every filter itself. A pushed filter only saves it from reading rows. */
  @Override
  public Result applyFilters(List<ResolvedExpression> filters) {
    List<ResolvedExpression> pushed = new ArrayList<>();
    if (options.get(FILTER_HANDLING_POLICY) != FilterHandlingPolicy.NEVER) {
      for (ResolvedExpression filter : filters) {
        Filters.render(filter, fields)
            .ifPresent(
                condition -> {
                  conditions.add(condition);
                  pushed.add(filter);
                });
      }
    }
    return Result.of(pushed, filters);
  }

  @Override
  public void applyProjection(int[][] paths, DataType producedType) {
    fields = fields.project(paths);
  }

  @Override
  public boolean supportsNestedProjection() {
    return false;
  }

  @Override
  public void applyLimit(long rows) {
    limit = " LIMIT " + rows;
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return ChangelogMode.insertOnly();
  }

  @Override
  public DynamicTableSource copy() {
    TableSource copy = new TableSource(mysql, table, fields, options, usage, snapshots);
    copy.conditions.addAll(conditions);
    copy.limit = limit;
    return copy;
  }

  @Override
  public String asSummaryString() {
    return "MySQL " + fields.table();
  }
}
