package dev.flinkmysql.sql.jdbc;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;

/**
 * One query for each key of a {@code FOR SYSTEM_TIME AS OF} join. The planner also turns a filter
 * such as {@code name = 'ALICE'} into a key, so what MySQL's collation matched is compared again.
 * Flink wants a function to be public.
 */
public final class Lookup extends LookupFunction {
  private static final long serialVersionUID = 1L;

  /** MySQL's errors for a key that the column's character set or type cannot hold. */
  private static final Set<Integer> IMPOSSIBLE_KEY = Set.of(1267, 1270, 1271, 1525, 3988);

  private final MySql mysql;
  private final Fields fields;
  private final List<Integer> keys;
  private final String query;
  private transient Session session;

  Lookup(MySql mysql, Fields fields, List<Integer> keys) {
    this.mysql = mysql;
    this.fields = fields;
    this.keys = keys;
    this.query =
        fields.query(keys.stream().map(i -> fields.list().get(i).column().sql() + " = ?").toList());
  }

  @Override
  public void open(FunctionContext context) {
    session = new Session(mysql, context.getMetricGroup().counter("retries"));
  }

  @Override
  public Collection<RowData> lookup(RowData key) throws IOException {
    Object[] wanted =
        IntStream.range(0, keys.size())
            .mapToObj(i -> fields.list().get(keys.get(i)).parameter(key, i))
            .toArray();
    try {
      return session
          .call(connection -> Sql.query(connection, query, fields::extract, wanted))
          .stream()
          .filter(row -> Objects.deepEquals(keyOf(row), wanted))
          .toList();
    } catch (SQLException e) {
      if (IMPOSSIBLE_KEY.contains(e.getErrorCode())) {
        return List.of();
      }
      throw new IOException("Cannot look up a row of " + fields.table(), e);
    }
  }

  @Override
  public void close() {
    if (session != null) {
      session.close();
    }
  }

  private Object[] keyOf(RowData row) {
    return keys.stream().map(i -> fields.list().get(i).parameter(row, i)).toArray();
  }
}
