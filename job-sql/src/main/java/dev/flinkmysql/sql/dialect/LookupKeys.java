package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.util.ExceptionUtils;

/**
 * Explains a lookup join whose key has two types. Flink casts the table's column, and then says
 * only that it finds no equality. A {@link TypeProbe} in place of each equals sign finds the types.
 */
@Internal
public final class LookupKeys {
  private LookupKeys() {}

  /** Throws a refusal that names the types, if they are why the statement could not be planned. */
  public static void explain(
      RuntimeException failure, Statement statement, TableEnvironment tables) {
    if (ExceptionUtils.findThrowableWithMessage(failure, "requires an equality condition")
        .isEmpty()) {
      return;
    }
    Set<String> mismatches = new LinkedHashSet<>();
    for (Fragment query : Fragment.of(statement)) {
      TypeProbe.validate(query, probed(query), tables, call -> compare(call, mismatches));
    }
    if (!mismatches.isEmpty()) {
      throw new Refusal(
          """
          A lookup needs one type on both sides, but %s.
          Declare the stream's column with the table's type, or the table's, in a CREATE TEMPORARY TABLE, with the stream's."""
              .formatted(String.join("; ", mismatches)));
    }
  }

  private static String probed(Fragment fragment) {
    List<Token> tokens = fragment.tokens();
    Statement text = fragment.statement();
    int firstLookup = Token.indexOf(tokens, "SYSTEM_TIME");
    int growth = 0;
    // From the end, so that the offsets of the others stay true.
    for (int i = tokens.size() - 2; firstLookup >= 0 && i > firstLookup; i--) {
      if (tokens.get(i).is("=") && isName(tokens.get(i - 1)) && isName(tokens.get(i + 1))) {
        int start = endOfName(tokens, i - 1, -1).start();
        int end = endOfName(tokens, i + 1, 1).end();
        String left = text.sql().substring(start, tokens.get(i - 1).end());
        String right = text.sql().substring(tokens.get(i + 1).start(), end);
        String call =
            "%s(%s, %s, %s, %s)"
                .formatted(TypeProbe.NAME, Token.literal(left), left, Token.literal(right), right);
        text = text.replace(start, end, call);
        growth += call.length() - (end - start);
      }
    }
    return text.sql().substring(fragment.start(), fragment.end() + growth);
  }

  private static boolean isName(Token token) {
    return token.kind() == Token.Kind.NAME
        || (token.kind() == Token.Kind.WORD && !token.isNumber());
  }

  /** The first or last part of a name with dots. */
  private static Token endOfName(List<Token> tokens, int at, int direction) {
    int next = at + 2 * direction;
    return next >= 0 && next < tokens.size() && tokens.get(at + direction).is(".")
        ? endOfName(tokens, next, direction)
        : tokens.get(at);
  }

  private static DataType compare(CallContext call, Set<String> mismatches) {
    DataType left = call.getArgumentDataTypes().get(1).nullable();
    DataType right = call.getArgumentDataTypes().get(3).nullable();
    if (!left.getLogicalType().equals(right.getLogicalType())) {
      mismatches.add(
          "%s is %s and %s is %s"
              .formatted(
                  call.getArgumentValue(0, String.class).orElse(""),
                  left,
                  call.getArgumentValue(2, String.class).orElse(""),
                  right));
    }
    return DataTypes.BOOLEAN();
  }
}
