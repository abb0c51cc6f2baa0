package dev.flinkmysql.sql.dialect;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * A function that is validated and never run. Flink has no call that gives the type of an
 * expression inside a query, but it does tell a function the types of its arguments.
 */
@Internal
public final class TypeProbe extends ScalarFunction {
  static final String NAME = "type_probe";

  private static final long serialVersionUID = 1L;

  private final transient Function<CallContext, DataType> onCall;

  private TypeProbe(Function<CallContext, DataType> onCall) {
    this.onCall = onCall;
  }

  /**
   * As {@link Fragment#validate}. {@code onCall} sees each call of the probe, and gives its type.
   */
  static Optional<List<LogicalType>> validate(
      Fragment fragment,
      String sql,
      TableEnvironment tables,
      Function<CallContext, DataType> onCall) {
    tables.createTemporarySystemFunction(NAME, new TypeProbe(onCall));
    try {
      return fragment.validate(sql, tables);
    } finally {
      tables.dropTemporarySystemFunction(NAME);
    }
  }

  /** Flink demands the method. */
  public Object eval(Object... arguments) {
    return arguments[0];
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory factory) {
    return TypeInference.newBuilder()
        .outputTypeStrategy(call -> Optional.of(onCall.apply(call)))
        .build();
  }
}
