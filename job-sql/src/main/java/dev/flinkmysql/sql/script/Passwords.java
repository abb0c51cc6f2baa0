package dev.flinkmysql.sql.script;

import dev.flinkmysql.common.config.Secrets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/**
 * Keeps a script's passwords from Flink, which would show them in SHOW CREATE TABLE, plans, errors
 * and its web UI. Flink gets a numbered stand-in, and only a connector gets the password back.
 */
@Internal
public final class Passwords {
  private static final Pattern STAND_IN = Pattern.compile("\\*{6}#(\\d+)#");

  private final List<String> secrets = new ArrayList<>();

  public Statement hide(Statement statement) {
    noteStrays(statement.tokens());
    Statement hidden = statement;
    List<Statement.Option> options = statement.options();
    // From the end, so that the offsets of the others stay true.
    for (int i = options.size() - 1; i >= 0; i--) {
      Token value = options.get(i).value();
      String safe = hide(options.get(i).key().value(), value.value());
      if (!safe.equals(value.value())) {
        if (value.kind() != Token.Kind.LITERAL) {
          throw statement.refusal(value.start(), "An option's value goes in single quotes.");
        }
        hidden = hidden.replace(value.start(), value.end(), Token.literal(safe));
      }
    }
    return hidden;
  }

  private String hide(String key, String value) {
    return Secrets.replace(key, value, this::standIn);
  }

  public Map<String, String> reveal(Map<String, String> options) {
    Map<String, String> revealed = new HashMap<>(options);
    revealed.replaceAll(
        (key, value) ->
            STAND_IN
                .matcher(value)
                .replaceAll(
                    m -> Matcher.quoteReplacement(secrets.get(Integer.parseInt(m.group(1))))));
    return revealed;
  }

  /** Turns each stand-in into plain stars, for text that a user reads. */
  public static String display(String text) {
    return STAND_IN.matcher(text).replaceAll(Secrets.STARS);
  }

  /** Hides the passwords in an error. It may come from a connector, which has the real ones. */
  public String mask(String text) {
    List<String> spellings = new ArrayList<>(secrets);
    // The parser escapes the doubled quotes of a literal that it cites.
    secrets.forEach(secret -> spellings.add(secret.replace("'", "\\'\\'")));
    return Secrets.mask(display(text), spellings);
  }

  /** A syntax error quotes its tokens, so {@code 'password' 'x'} must be known as a password. */
  private void noteStrays(List<Token> tokens) {
    for (int i = 0; i + 1 < tokens.size(); i++) {
      if (tokens.get(i).kind() == Token.Kind.LITERAL) {
        String key = tokens.get(i).value();
        tokens.subList(i + 1, tokens.size()).stream()
            .dropWhile(token -> token.is("=", ":"))
            .findFirst()
            .filter(token -> token.kind() != Token.Kind.SYMBOL)
            .ifPresent(token -> hide(key, token.value()));
      }
    }
  }

  private String standIn(String secret) {
    secrets.add(secret);
    return Secrets.STARS + "#" + (secrets.size() - 1) + "#";
  }
}
