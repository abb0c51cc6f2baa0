package dev.flinkmysql.sql.script;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class ScriptPropertiesTest {
  /** A piece of code, and the spaces or comment that follow it. */
  record Piece(String code, String gap) {}

  @Provide
  Arbitrary<String> awkward() {
    return Arbitraries.of(
            ";", "'", "`", "\"", "--", "//", "/*", "*/", "/*+", "\\", "\n", " ", "END", "李", "$",
            "}")
        .list()
        .ofMaxSize(8)
        .map(parts -> String.join("", parts));
  }

  @Provide
  Arbitrary<List<List<Piece>>> scripts() {
    Arbitrary<String> code =
        Arbitraries.oneOf(
            Arbitraries.of("SELECT", "END", "*", "/", "-", "(", "a1"),
            awkward().map(Token::literal),
            awkward().map(text -> "`" + text.replace("`", "``") + "`"),
            awkward().map(text -> "/*+ OPTIONS('k' = " + Token.literal(text) + ") */"));
    Arbitrary<String> gap =
        Arbitraries.oneOf(
            Arbitraries.of(" ", "\n", "\t\n\n"),
            awkward().map(text -> " --" + text.replace("\n", "") + "\n"),
            awkward().map(text -> " /* " + text.replace("*/", "* /") + " */"));
    return Combinators.combine(code, gap)
        .as(Piece::new)
        .list()
        .ofMinSize(1)
        .ofMaxSize(6)
        .list()
        .ofMaxSize(5);
  }

  @Property(seed = "1", tries = 500)
  void givesBackEachStatementWithItsLine(
      @ForAll("scripts") List<List<Piece>> script,
      @ForAll boolean windows,
      @ForAll boolean lastSemicolon) {
    StringBuilder text = new StringBuilder();
    List<Long> lines = new ArrayList<>();
    for (List<Piece> statement : script) {
      text.append(lines.isEmpty() ? "" : ";");
      lines.add(1 + text.chars().filter(c -> c == '\n').count());
      statement.forEach(piece -> text.append(piece.code()).append(piece.gap()));
    }
    String saved = text + (lastSemicolon ? ";" : "");

    List<Statement> split =
        Script.split("f", windows ? "\uFEFF" + saved.replace("\n", "\r\n") : saved);

    assertThat(split).map(statement -> (long) statement.line()).isEqualTo(lines);
    for (int i = 0; i < script.size(); i++) {
      String expected =
          script.get(i).stream()
              .map(piece -> piece.code() + piece.gap().replaceAll("[^\n]", " "))
              .collect(Collectors.joining());
      assertThat(split.get(i).sql()).isEqualTo(expected.strip());
    }
  }

  @Property(seed = "2", tries = 500)
  void anyTextIsSplitOrRefused(@ForAll("awkward") String first, @ForAll("awkward") String second) {
    String text = first + second;
    assertThat(Token.split(text).stream().map(Token::text).collect(Collectors.joining()))
        .isEqualTo(text);
    try {
      assertThat(Script.split("f", text)).noneMatch(statement -> statement.sql().isBlank());
    } catch (Refusal refusal) {
      assertThat(refusal).hasMessageStartingWith("f:");
    }
  }

  @Property(seed = "3", tries = 300)
  void aValueInALiteralIsExactlyThatText(@ForAll("awkward") String value) {
    Statement filled =
        new Variables(Map.of("v", value)).fill(new Statement("f", 1, "SELECT '${v}'"));
    assertThat(filled.tokens()).map(Token::value).containsExactly("SELECT", value);
  }
}
