package dev.flinkmysql.sql.dialect;

import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * A function that is validated and never run. Flink has no call that gives the type of an
 * expression inside a query, but it does tell a function the types of its arguments.
 */
@Internal
public final class TypeProbe extends ScalarFunction {
  private static final String NAME = "type_probe_";
  private static final Pattern CALL = Pattern.compile(NAME + "(\\d{1,9})\\(");
  private static final long serialVersionUID = 1L;

  private final transient Function<DataType, DataType> onCall;

  private TypeProbe(Function<DataType, DataType> onCall) {
    this.onCall = onCall;
  }

  /** The id is a part of the name, because MATCH_RECOGNIZE rewrites the literals of a call. */
  static String call(int id, String argument) {
    return "%s%s(%s)".formatted(NAME, id, argument);
  }

  /** As {@link Fragment#validate}. {@code onCall} gives a probe's type from its id and argument. */
  static Optional<List<LogicalType>> validate(
      Fragment fragment,
      String sql,
      TableEnvironment tables,
      BiFunction<Integer, DataType, DataType> onCall) {
    List<Integer> ids =
        CALL.matcher(sql).results().map(call -> Integer.valueOf(call.group(1))).distinct().toList();
    for (int id : ids) {
      tables.createTemporarySystemFunction(NAME + id, new TypeProbe(in -> onCall.apply(id, in)));
    }
    try {
      return fragment.validate(sql, tables);
    } finally {
      ids.forEach(id -> tables.dropTemporarySystemFunction(NAME + id));
    }
  }

  /** Flink demands the method. */
  public Object eval(Object... arguments) {
    return arguments[0];
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory factory) {
    return TypeInference.newBuilder()
        .outputTypeStrategy(call -> Optional.of(onCall.apply(call.getArgumentDataTypes().get(0))))
        .build();
  }
}
