package dev.flinkmysql.sql.kafka;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.launch.FailureText;
import dev.flinkmysql.sql.operators.PrivateField;
import java.io.Serializable;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkGeneratorSupplier;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.eventtime.WatermarksWithIdleness;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.generated.GeneratedWatermarkGeneratorSupplier;
import org.apache.flink.table.runtime.generated.WatermarkGenerator;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.TimeUtils;
import org.apache.flink.util.clock.RelativeClock;
import org.apache.flink.util.clock.SystemClock;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows that a format lets through, and that would fail the job after every restart, or
 * make all later rows late.
 */
final class RowCheck implements Serializable {
  private static final long serialVersionUID = 1L;

  static final ConfigOption<Duration> MAX_AHEAD =
      ConfigOptions.key("scan.watermark.max-ahead").durationType().defaultValue(Duration.ofDays(1));

  /** What the planner's compiled expression gives for an event time that is NULL. */
  private static final long NO_TIME = Long.MIN_VALUE;

  private static final String HAS_NO_TIME =
      "the message has no event time, which the WATERMARK needs";

  private final RowType columns;
  private final WatermarkStrategy<RowData> watermarks;
  private final Duration maxAhead;

  /** The zone in which a TIMESTAMP is compared with the clock. It is null for a TIMESTAMP_LTZ. */
  private final @Nullable ZoneId zone;

  private transient @Nullable WatermarkGenerator expressions;

  /**
   * @param localZone {@code table.local-time-zone}
   */
  RowCheck(
      RowType columns,
      WatermarkStrategy<RowData> watermarks,
      ResolvedCatalogTable table,
      ZoneId localZone) {
    this.columns = columns;
    this.watermarks = watermarks;
    maxAhead = maxAhead(table.getOptions());
    ResolvedSchema schema = table.getResolvedSchema();
    boolean isInstant =
        schema.getWatermarkSpecs().stream()
            .flatMap(spec -> schema.getColumn(spec.getRowtimeAttribute()).stream())
            .anyMatch(
                time -> time.getDataType().getLogicalType() instanceof LocalZonedTimestampType);
    zone = isInstant ? null : localZone;
  }

  private static Duration maxAhead(Map<String, String> tableOptions) {
    try {
      return Configuration.fromMap(tableOptions).get(MAX_AHEAD);
    } catch (IllegalArgumentException e) {
      throw new Refusal("'%s' must be a duration such as '30 d'.".formatted(MAX_AHEAD.key()));
    }
  }

  void open(MetricGroup metrics) {
    Object generator =
        watermarks.createWatermarkGenerator(
            new WatermarkGeneratorSupplier.Context() {
              @Override
              public MetricGroup getMetricGroup() {
                return metrics;
              }

              @Override
              public RelativeClock getInputActivityClock() {
                return SystemClock.getInstance();
              }
            });
    // Only the planner's compiled expression tells a NULL. The generators around it hide that.
    if (generator instanceof WatermarksWithIdleness<?>) {
      generator = PrivateField.of(generator, "watermarks");
    }
    if (generator instanceof GeneratedWatermarkGeneratorSupplier.DefaultWatermarkGenerator) {
      expressions = (WatermarkGenerator) PrivateField.of(generator, "innerWatermarkGenerator");
    }
  }

  /** A row that is taken back may hold no more than its key, but it moves the watermark too. */
  void check(RowData row) throws BadRecord {
    boolean isTakenBack =
        row.getRowKind() == RowKind.DELETE || row.getRowKind() == RowKind.UPDATE_BEFORE;
    if (!isTakenBack) {
      requireValues(row, columns, "");
    }
    if (expressions == null) {
      return;
    }
    long time = eventTime(row, expressions);
    if (time != NO_TIME) {
      requireNotFarAhead(time);
    } else if (!isTakenBack) {
      throw new BadRecord(HAS_NO_TIME);
    }
  }

  /** Also tries the watermark's expression, which may be NULL but must not fail. */
  private static long eventTime(RowData row, WatermarkGenerator expressions) throws BadRecord {
    try {
      expressions.currentWatermark(row);
      return expressions.extractTimestamp(row);
    } catch (Exception e) {
      throw new BadRecord(HAS_NO_TIME + ": " + FailureText.root(e).getMessage());
    }
  }

  /** Flink counts the milliseconds of a TIMESTAMP as if it were in UTC. */
  private void requireNotFarAhead(long time) throws BadRecord {
    Instant now = Instant.now();
    long offset = zone == null ? 0 : zone.getRules().getOffset(now).getTotalSeconds();
    Instant eventTime = Instant.ofEpochMilli(time);
    if (Duration.between(now.plusSeconds(offset), eventTime).compareTo(maxAhead) > 0) {
      throw new BadRecord(
          "the event time %s is more than %s ahead of the clock, and would make later messages late. To allow it, raise the table's option '%s'"
              .formatted(
                  zone == null
                      ? eventTime
                      : LocalDateTime.ofInstant(eventTime, ZoneOffset.UTC) + " in " + zone,
                  TimeUtils.formatWithHighestUnit(maxAhead),
                  MAX_AHEAD.key()));
    }
  }

  private static void requireValues(RowData row, RowType type, String path) throws BadRecord {
    for (int i = 0; i < type.getFieldCount(); i++) {
      RowType.RowField field = type.getFields().get(i);
      if (row.isNullAt(i)) {
        if (!field.getType().isNullable()) {
          throw new BadRecord(path + field.getName() + ": no value, and the column is NOT NULL");
        }
      } else if (field.getType() instanceof RowType inner) {
        requireValues(row.getRow(i, inner.getFieldCount()), inner, path + field.getName() + ".");
      }
    }
  }
}
