package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.values.ColumnMapping;
import dev.flinkmysql.common.values.FittedValues;
import dev.flinkmysql.common.write.Slices;
import dev.flinkmysql.sql.script.PartitionClause;
import dev.flinkmysql.twopc.connector.InsertTarget;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.VarCharType;
import org.jspecify.annotations.Nullable;

/**
 * The slices that an overwrite replaces: those of its PARTITION clause and of its table's
 * PARTITIONED BY.
 *
 * @param given the converted values of the clause, by their positions among the written columns.
 *     Each row gets these too, so that an empty result empties the slice that a full one fills.
 */
record SliceChoice(String clause, Slices slices, Map<Integer, @Nullable Object> given)
    implements Serializable {

  static SliceChoice of(InsertTarget target, List<String> declared, String text) {
    PartitionClause clause = PartitionClause.of(text);
    List<Column> columns = new ArrayList<>();
    List<@Nullable Object> values = new ArrayList<>();
    Map<Integer, @Nullable Object> given = new HashMap<>();
    for (String name :
        Stream.concat(declared.stream(), clause.columns().stream()).distinct().toList()) {
      Column column = target.table().column(name).orElse(null);
      int position = column == null ? -1 : target.columns().indexOf(column);
      if (position < 0) {
        throw new Refusal(
            "%s tells the slices of %s apart, so the INSERT must write it. List it, or choose a column that is not generated."
                .formatted(name, target.table().name()));
      }
      ColumnMapping field = target.fields().columns().get(target.written().get(position));
      columns.add(field.column());
      if (clause.values().containsKey(name)) {
        given.put(position, convert(field, clause.values().get(name)));
        values.add(given.get(position));
      }
    }
    boolean oneSlice = values.size() == columns.size();
    return new SliceChoice(text, new Slices(columns, oneSlice ? values : List.of()), given);
  }

  /** Text is read as from a STRING field, so a time is in the script's zone. */
  private static @Nullable Object convert(ColumnMapping field, @Nullable Object value) {
    try {
      return value instanceof String text
          ? new ColumnMapping(field.reader(), VarCharType.STRING_TYPE, field.zone())
              .write(GenericRowData.of(StringData.fromString(text)), 0)
          : FittedValues.convert(field.column(), value);
    } catch (BadRecord bad) {
      throw new Refusal("PARTITION has a value that its column cannot hold: " + bad.reason());
    }
  }
}
