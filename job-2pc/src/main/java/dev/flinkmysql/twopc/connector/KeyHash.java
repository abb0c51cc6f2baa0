package dev.flinkmysql.twopc.connector;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.values.ColumnMapping;
import java.util.List;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.util.MathUtils;

/**
 * Hashes a row's key, so that two keys that MySQL takes for equal have the same hash. It uses the
 * key's integers and its text. Any other part is left out, such as a DATETIME that MySQL rounds.
 * That can only make more keys share a hash.
 */
final class KeyHash implements KeySelector<RowData, Integer> {
  private static final long serialVersionUID = 1L;

  private final List<ColumnMapping> fields;
  private final List<Integer> positions;
  private final CollationHash texts;

  KeyHash(InsertTarget target) {
    fields = target.fields().columns();
    positions = target.key().stream().filter(i -> canHash(fields.get(i))).toList();
    texts = new CollationHash(target.mysql());
  }

  private static boolean canHash(ColumnMapping field) {
    return field.isInteger()
        || (field.type().is(LogicalTypeFamily.CHARACTER_STRING)
            && CollationHash.supports(field.column()));
  }

  /** Whether no part of the key can be hashed. */
  boolean isConstant() {
    return positions.isEmpty();
  }

  @Override
  public Integer getKey(RowData row) {
    int hash = 0;
    for (int position : positions) {
      hash = 31 * hash + hashOfPart(row, position);
    }
    return MathUtils.murmurHash(hash);
  }

  private int hashOfPart(RowData row, int position) {
    Column column = fields.get(position).column();
    try {
      Object stored = fields.get(position).write(row, position);
      if (stored instanceof String text) {
        return texts.hash(column, text);
      }
      return stored instanceof Number number ? Long.hashCode(number.longValue()) : 0;
    } catch (BadRecord rejected) {
      // Whichever writer gets this row rejects it too, and reports why.
      return 0;
    }
  }
}
