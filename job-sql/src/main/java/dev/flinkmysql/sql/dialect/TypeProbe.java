package dev.flinkmysql.sql.dialect;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * {@code type_probe(id, site)} is validated and never run. It notes the type that Flink gives the
 * site, and answers with the type of the exact form. So whatever reads the site, through any alias
 * or subquery, is validated as it will be after the rewrite.
 */
@Internal
public final class TypeProbe extends ScalarFunction {
  static final String NAME = "type_probe";

  private static final long serialVersionUID = 1L;

  private final transient List<NumericExpression> sites;
  private final transient Map<Integer, LogicalType> types = new HashMap<>();
  private boolean foundTwoTypes;

  TypeProbe(List<NumericExpression> sites) {
    this.sites = sites;
  }

  /** Flink demands the method. */
  public Object eval(Integer id, Object value) {
    return value;
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory factory) {
    return TypeInference.newBuilder().outputTypeStrategy(call -> Optional.of(note(call))).build();
  }

  /** Null if the site is right as it stands. */
  @Nullable LogicalType typeToMend(int id) {
    LogicalType type = types.get(id);
    return type != null && sites.get(id).appliesTo(type) ? type : null;
  }

  /** Whether sites that share an id need different rewrites. */
  boolean foundTwoTypes() {
    return foundTwoTypes;
  }

  private DataType note(CallContext call) {
    int id = call.getArgumentValue(0, Integer.class).orElseThrow();
    DataType given = call.getArgumentDataTypes().get(1);
    LogicalType type = given.getLogicalType();
    NumericExpression site = sites.get(id);
    LogicalType earlier = types.put(id, type);
    foundTwoTypes |= earlier != null && !rewrite(site, earlier).equals(rewrite(site, type));
    if (!site.appliesTo(type)) {
      return given;
    }
    return type.isNullable() ? site.exactType(type).nullable() : site.exactType(type).notNull();
  }

  private static String rewrite(NumericExpression site, LogicalType type) {
    return site.appliesTo(type) ? site.exact(type, List.of("a", "b")) : "";
  }
}
