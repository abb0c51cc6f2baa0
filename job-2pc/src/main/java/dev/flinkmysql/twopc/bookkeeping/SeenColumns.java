package dev.flinkmysql.twopc.bookkeeping;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;

/**
 * The columns for which a sink's messages have ever had a field. An upsert resets only these to
 * their defaults, so a column that another program fills keeps its values.
 */
@Internal
public final class SeenColumns extends BookkeepingTable {

  public SeenColumns(SinkId sink) {
    super(
        sink,
        "sink_columns",
        "column_name VARCHAR(64) CHARSET utf8mb4 COLLATE utf8mb4_0900_as_ci NOT NULL, PRIMARY KEY (sink, column_name)");
  }

  /**
   * Records the columns that have a field now, in the transaction that stores their values.
   *
   * @return those of the other columns that have never had one
   */
  public Set<String> neverSeen(Connection connection, List<String> withField, List<String> others)
      throws SQLException {
    Set<String> stored = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    stored.addAll(select(connection, "column_name", row -> row.getString(1)));
    for (String column : withField) {
      if (!stored.contains(column)) {
        write(connection, "INSERT IGNORE", List.of(List.of(column)));
      }
    }
    return others.stream().filter(column -> !stored.contains(column)).collect(Collectors.toSet());
  }
}
