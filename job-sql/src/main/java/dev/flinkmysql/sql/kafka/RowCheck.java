package dev.flinkmysql.sql.kafka;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.launch.FailureText;
import dev.flinkmysql.sql.operators.PrivateField;
import java.io.Serializable;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.api.common.eventtime.WatermarkGeneratorSupplier;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.eventtime.WatermarksWithIdleness;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.table.catalog.WatermarkSpec;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.generated.GeneratedWatermarkGeneratorSupplier;
import org.apache.flink.table.runtime.generated.WatermarkGenerator;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.clock.RelativeClock;
import org.apache.flink.util.clock.SystemClock;
import org.jspecify.annotations.Nullable;

/** Finds the rows that a format lets through, and that would fail the job after every restart. */
final class RowCheck implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final Pattern CONDITION = Pattern.compile("(?i)\\b(CASE|IF|NULLIF)\\b");

  private final RowType columns;
  private final WatermarkStrategy<RowData> watermarks;
  private transient @Nullable WatermarkGenerator watermarkOf;

  /** The event time's position, or -1 if it is computed. */
  private final int eventTime;

  /** False for an expression such as CASE, which may give a healthy row no watermark. */
  private final boolean watermarkFollowsTime;

  RowCheck(RowType columns, WatermarkStrategy<RowData> watermarks, List<WatermarkSpec> declared) {
    this.columns = columns;
    this.watermarks = watermarks;
    String name = declared.isEmpty() ? "" : declared.get(0).getRowtimeAttribute();
    eventTime = columns.getFieldIndex(name);
    watermarkFollowsTime =
        declared.stream()
            .noneMatch(
                spec -> CONDITION.matcher(spec.getWatermarkExpression().asSummaryString()).find());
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
      watermarkOf = (WatermarkGenerator) PrivateField.of(generator, "innerWatermarkGenerator");
    }
  }

  /** A row that is taken back may hold no more than its key. */
  void check(RowData row) throws BadRecord {
    if (row.getRowKind() == RowKind.DELETE || row.getRowKind() == RowKind.UPDATE_BEFORE) {
      return;
    }
    requireValues(row, columns, "");
    String why = "";
    try {
      if (watermarkOf == null || hasEventTime(row, watermarkOf.currentWatermark(row))) {
        return;
      }
    } catch (Exception e) {
      why = ": " + FailureText.root(e).getMessage();
    }
    throw new BadRecord("the message has no event time, which the WATERMARK needs" + why);
  }

  private boolean hasEventTime(RowData row, @Nullable Long watermark) {
    return eventTime >= 0 ? !row.isNullAt(eventTime) : watermark != null || !watermarkFollowsTime;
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
