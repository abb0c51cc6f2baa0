package dev.flinkmysql.sql.script;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.Refusal;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** Splits a script into statements, as Flink's {@code executeSql} takes only one at a time. */
@Internal
public final class Script {
  private static final String CLASSPATH = "classpath:";

  private Script() {}

  /** {@code file} is a path, or {@code classpath:} and the name of a resource in the job's jar. */
  public static List<Statement> read(String file) {
    try (InputStream in = open(file)) {
      String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(in.readAllBytes())).toString();
      // UTF-16 without a byte-order mark passes for UTF-8 with a NUL beside each letter.
      if (text.startsWith("\0") || text.startsWith("\0", 1)) {
        throw new CharacterCodingException();
      }
      return of(file, text);
    } catch (CharacterCodingException e) {
      throw new Refusal(file + " is not UTF-8 text. Save it as UTF-8.");
    } catch (NoSuchFileException e) {
      throw new Refusal("There is no file " + Path.of(file).toAbsolutePath() + ".");
    } catch (IOException e) {
      throw new Refusal("Cannot read %s: %s".formatted(file, e));
    }
  }

  /** {@code name} stands in messages where a file's name would. */
  public static List<Statement> of(String name, String text) {
    List<Statement> statements = split(name, text);
    if (statements.isEmpty()) {
      throw new Refusal(name + " holds no statement.");
    }
    return statements;
  }

  private static InputStream open(String file) throws IOException {
    if (!file.startsWith(CLASSPATH)) {
      return Files.newInputStream(Path.of(file));
    }
    String name = file.substring(CLASSPATH.length()).replaceFirst("^/", "");
    InputStream in = Thread.currentThread().getContextClassLoader().getResourceAsStream(name);
    if (in == null) {
      throw new Refusal(
          "The job's jar has no %s. Put it in src/main/resources, and build the jar again."
              .formatted(name));
    }
    return in;
  }

  public static List<Statement> split(String file, String text) {
    // A byte-order mark can also start a later line, in files that were joined with cat.
    String sql = text.replaceAll("\r\n?", "\n").replaceAll("(?m)^\uFEFF", "");
    List<Statement> statements = new ArrayList<>();
    StringBuilder current = new StringBuilder();
    List<Token> part = new ArrayList<>(); // The code since the last semicolon.
    int line = 1;
    int firstLine = 1;
    boolean inSet = false;
    boolean inHint = false;
    // The last semicolon is optional, so one more is supplied.
    List<Token> tokens = Token.split(sql);
    tokens.add(new Token(Token.Kind.SYMBOL, ";", sql.length()));
    for (Token token : tokens) {
      if (token.kind() == Token.Kind.UNCLOSED) {
        throw unclosed(new Statement(file, 1, sql), token, tokens);
      }
      if (token.is("#") && !isInSetting(token, part)) {
        throw new Statement(file, line, "")
            .refusal("# starts a comment in MySQL, but not in Flink SQL. Write -- in its place.");
      }
      if (current.isEmpty()) {
        firstLine = line;
      }
      inHint = token.is("/*+") || (inHint && !token.is("*/"));
      if (token.is(";") && !inHint) {
        if (isOldSetHeader(part)) {
          current = new StringBuilder("EXECUTE STATEMENT SET BEGIN" + blank(current.toString()));
          inSet = true;
        } else if (inSet ? !(part.size() == 1 && part.get(0).is("END")) : opensSet(part)) {
          current.append(part.isEmpty() ? "" : ";");
          inSet = true;
        } else if (!part.isEmpty()) {
          statements.add(new Statement(file, firstLine, current.toString().strip()));
          current.setLength(0);
          inSet = false;
        }
        part.clear();
      } else if (token.isCode()) {
        part.add(token);
        current.append(token.text());
      } else if (!current.isEmpty()) {
        current.append(blank(token.text()));
      }
      line += (int) token.text().chars().filter(c -> c == '\n').count();
    }
    if (inSet || inHint) {
      throw new Statement(file, firstLine, "")
          .refusal(inHint ? "A hint has no closing */." : "This statement set has no END.");
    }
    return statements;
  }

  /** A quote that is escaped in MySQL's way, as in {@code 'Bob\'s'}, leaves the last quote open. */
  private static Refusal unclosed(Statement script, Token token, List<Token> tokens) {
    for (Token literal : tokens) {
      if (literal.kind() == Token.Kind.LITERAL
          && literal.text().endsWith("\\'")
          && Character.isLetter(script.sql().charAt(literal.end()))) {
        return script.refusal(
            literal.end(), "A backslash escapes nothing in Flink SQL. For a quote, write two: ''.");
      }
    }
    String mark = token.text().substring(0, "/$".indexOf(token.text().charAt(0)) < 0 ? 1 : 2);
    return script.refusal(token.start(), "The " + mark + " that opens here is never closed.");
  }

  /** A value of SET needs no quotes: {@code SET pipeline.name = report#2}. */
  private static boolean isInSetting(Token token, List<Token> part) {
    return !part.isEmpty()
        && part.get(0).is("SET")
        && part.get(part.size() - 1).end() == token.start();
  }

  /** The SQL client's form, which the planner does not know. */
  private static boolean isOldSetHeader(List<Token> part) {
    return part.size() == 3 && holds(part, "BEGIN", "STATEMENT", "SET");
  }

  private static boolean opensSet(List<Token> part) {
    return holds(part, "STATEMENT", "SET", "BEGIN");
  }

  private static boolean holds(List<Token> part, String first, String second, String third) {
    for (int i = 0; i + 2 < part.size(); i++) {
      if (part.get(i).is(first) && part.get(i + 1).is(second) && part.get(i + 2).is(third)) {
        return true;
      }
    }
    return false;
  }

  /** Turns all but line breaks into spaces, so that the positions in Flink's errors stay true. */
  public static String blank(String text) {
    return text.replaceAll("[^\n]", " ");
  }
}
