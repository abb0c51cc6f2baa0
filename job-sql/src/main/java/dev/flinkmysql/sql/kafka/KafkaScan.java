package dev.flinkmysql.sql.kafka;

import static org.apache.flink.table.api.config.ExecutionConfigOptions.TABLE_EXEC_SOURCE_CDC_EVENTS_DUPLICATE;

import dev.flinkmysql.common.kafka.Subscription;
import dev.flinkmysql.common.kafka.TopicSource;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.values.TableMapping;
import dev.flinkmysql.sql.formats.Format;
import dev.flinkmysql.sql.operators.PrivateField;
import dev.flinkmysql.sql.usage.Usage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.SourceTransformation;
import org.apache.flink.streaming.connectors.kafka.table.KafkaDynamicSource;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.Projection;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.abilities.SupportsWatermarkPushDown;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.RowType.RowField;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The stock table source, with its {@code KafkaSource} exchanged for ours. The planner sees the
 * same abilities and the same single operator, so plans and savepoints stay as they are.
 */
record KafkaScan(
    KafkaDynamicSource stock,
    DynamicTableFactory.Context table,
    Supplier<Subscription> subscriptions,
    Usage usage,
    Supplier<@Nullable MySql> homeOfDeadLetters,
    List<String> metadataKeys)
    implements ScanTableSource, SupportsReadingMetadata, SupportsWatermarkPushDown {
  private static final String VALUE_METADATA = "value.";

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    DataStreamScanProvider provider =
        (DataStreamScanProvider) stock.getScanRuntimeProvider(context);
    return new DataStreamScanProvider() {
      @Override
      public DataStream<RowData> produceDataStream(
          ProviderContext ids, StreamExecutionEnvironment env) {
        // Nothing consumes the stock stream, so it never joins the graph.
        DataStream<RowData> stream = provider.produceDataStream(ids, env);
        // Kafka looks for a login module in the thread's class loader, which lacks ADD JAR's jars.
        try (var unused = TemporaryClassLoaderContext.of(table.getClassLoader())) {
          return exchange(stream, isBounded());
        }
      }

      @Override
      public boolean isBounded() {
        return provider.isBounded();
      }

      @Override
      public Optional<Integer> getParallelism() {
        return provider.getParallelism();
      }
    };
  }

  private DataStream<RowData> exchange(DataStream<RowData> stream, boolean bounded) {
    SourceTransformation<RowData, ?, ?> original =
        (SourceTransformation<RowData, ?, ?>) stream.getTransformation();
    Object kafka = original.getSource();
    @SuppressWarnings("unchecked")
    var connector =
        (KafkaRecordDeserializationSchema<RowData>) PrivateField.of(kafka, "deserializationSchema");
    Subscription subscription = subscriptions.get();
    Map<TopicPartition, Long> start =
        subscription.offsets(
            (OffsetsInitializer) PrivateField.of(kafka, "startingOffsetsInitializer"));
    TopicSource<RowData> source =
        new TopicSource<>(
            subscription,
            start,
            bounded
                ? subscription.offsets(
                    (OffsetsInitializer) PrivateField.of(kafka, "stoppingOffsetsInitializer"))
                : null,
            usage.startsAtGroupOffsets(),
            decoding(connector, subscription, original.getWatermarkStrategy()));
    DataStreamSource<RowData> ours =
        source.addTo(stream.getExecutionEnvironment(), original.getName(), stream.getType());
    Optional.ofNullable(original.getUid()).ifPresent(ours::uid);
    usage.noteRereadable(ours.getId(), new RereadTopic(source, subscription, start, table));
    return ours;
  }

  private TopicSource.Decoding<RowData> decoding(
      KafkaRecordDeserializationSchema<RowData> connector,
      Subscription subscription,
      WatermarkStrategy<RowData> watermarks) {
    Map<String, String> options = table.getCatalogTable().getOptions();
    Format key = options.containsKey("key.format") ? format("key.", "keyProjection") : null;
    Format value = format(options.containsKey("format") ? "" : "value.", "valueProjection");
    boolean changelog = !getChangelogMode().containsOnly(RowKind.INSERT);
    String name = table.getObjectIdentifier().getObjectName();
    RowCheck rowCheck =
        new RowCheck(
            columns(),
            watermarks,
            table.getCatalogTable(),
            TableMapping.zone(table.getConfiguration()));
    return new TopicSource.Decoding<>(
        new RowDecoder(
            name, connector, subscription, key, value, rowCheck, table.getPrimaryKeyIndexes()),
        BadMessages.of(name, homeOfDeadLetters.get(), changelog, value),
        watermarks);
  }

  private Format format(String part, String projection) {
    Map<String, String> options = table.getCatalogTable().getOptions();
    RowType row =
        (RowType) Projection.of((int[]) PrivateField.of(stock, projection)).project(columns());
    List<RowField> metadata = new ArrayList<>();
    if (part.equals("key.")) {
      int prefix = options.getOrDefault("key.fields-prefix", "").length();
      row =
          new RowType(
              row.getFields().stream()
                  .map(field -> new RowField(field.getName().substring(prefix), field.getType()))
                  .toList());
    } else {
      for (String key : metadataKeys) {
        if (key.startsWith(VALUE_METADATA)) {
          DataType type = Objects.requireNonNull(listReadableMetadata().get(key));
          metadata.add(new RowField(key.substring(VALUE_METADATA.length()), type.getLogicalType()));
        }
      }
    }
    ReadableConfig config = table.getConfiguration();
    List<String> rememberedBy =
        config.get(TABLE_EXEC_SOURCE_CDC_EVENTS_DUPLICATE)
            ? Arrays.stream(table.getPrimaryKeyIndexes())
                .mapToObj(columns().getFieldNames()::get)
                .toList()
            : List.of();
    return new Format(
        new HashMap<>(options),
        part,
        row,
        new RowType(metadata),
        TableMapping.zone(config),
        rememberedBy);
  }

  private RowType columns() {
    return (RowType) table.getPhysicalRowDataType().getLogicalType();
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return stock.getChangelogMode();
  }

  @Override
  public Map<String, DataType> listReadableMetadata() {
    return stock.listReadableMetadata();
  }

  @Override
  public void applyReadableMetadata(List<String> keys, DataType produced) {
    stock.applyReadableMetadata(keys, produced);
    metadataKeys.clear();
    metadataKeys.addAll(keys);
  }

  @Override
  public boolean supportsMetadataProjection() {
    return stock.supportsMetadataProjection();
  }

  @Override
  public void applyWatermark(WatermarkStrategy<RowData> watermarks) {
    stock.applyWatermark(watermarks);
  }

  @Override
  public DynamicTableSource copy() {
    return new KafkaScan(
        (KafkaDynamicSource) stock.copy(),
        table,
        subscriptions,
        usage,
        homeOfDeadLetters,
        new ArrayList<>(metadataKeys));
  }

  @Override
  public String asSummaryString() {
    return stock.asSummaryString();
  }
}
