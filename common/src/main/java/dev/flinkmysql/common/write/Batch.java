package dev.flinkmysql.common.write;

import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * Rows and dead letters that are written in one transaction.
 *
 * @param columns the names of the columns that each row has values for
 * @param keptColumns those of them that an upsert leaves as they are in a stored row
 */
@Internal
public record Batch(
    List<String> columns, List<InputRow> rows, List<DeadLetter> letters, Set<String> keptColumns) {

  public Batch(List<String> columns, List<InputRow> rows, List<DeadLetter> letters) {
    this(columns, rows, letters, Set.of());
  }

  public Batch(List<String> columns, List<InputRow> rows) {
    this(columns, rows, List.of());
  }
}
