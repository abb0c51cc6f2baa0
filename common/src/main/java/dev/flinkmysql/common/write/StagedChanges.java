package dev.flinkmysql.common.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the last change of each key in a TEMPORARY table, until a {@link Replacement} takes the
 * rows that are left. A key is found by a hash of its exact values, and not by its collation: when
 * alice is renamed to ALICE, the new row may arrive before the old one is deleted.
 */
final class StagedChanges {
  private static final Column HASH = extra("(key)", "binary", "binary(32)");
  private static final Column DELETED = extra("(deleted)", "tinyint", "tinyint");

  private final Connection connection;
  private final BatchInsert upsert;

  /** The definitions are those of the columns, for CREATE TABLE. */
  StagedChanges(Connection connection, TableName stage, List<Column> columns, String definitions)
      throws SQLException {
    this.connection = connection;
    List<Column> all = new ArrayList<>(columns);
    all.addAll(List.of(HASH, DELETED));
    List<String> updates =
        all.stream().map(c -> c.sql() + " = " + BatchInsert.NEW + "." + c.sql()).toList();
    upsert = new BatchInsert(stage, all, updates);
    Sql.execute(
        connection,
        "CREATE TEMPORARY TABLE %s (%s, %s BINARY(32) UNIQUE, %s BOOLEAN) ENGINE = InnoDB"
            .formatted(stage.sql(), definitions, HASH.sql(), DELETED.sql()));
  }

  private static Column extra(String name, String dataType, String columnType) {
    return new Column(name, dataType, columnType, true, null, null, 0, 0, 0, null, "");
  }

  /** Takes converted changes, in their order. */
  void add(List<InputRow> changes, List<Integer> key) throws SQLException {
    MessageDigest sha256;
    try {
      sha256 = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException everyJvmHasIt) {
      throw new AssertionError(everyJvmHasIt);
    }
    List<@Nullable Object[]> rows = new ArrayList<>();
    for (InputRow change : changes) {
      StringBuilder literals = new StringBuilder();
      key.forEach(position -> Literals.append(literals, change.values()[position]).append(','));
      @Nullable Object[] row = Arrays.copyOf(change.values(), upsert.columns().size());
      row[row.length - 2] = sha256.digest(literals.toString().getBytes(UTF_8));
      row[row.length - 1] = change.delete() ? 1L : 0L;
      rows.add(row);
    }
    upsert.write(connection, rows);
  }

  /** The rows that no change has deleted, for a FROM clause. */
  String remaining() {
    return upsert.table().sql() + " WHERE NOT " + DELETED.sql();
  }
}
