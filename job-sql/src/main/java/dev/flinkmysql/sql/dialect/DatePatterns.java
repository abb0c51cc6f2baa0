package dev.flinkmysql.sql.dialect;

import dev.flinkmysql.sql.script.Statement;
import dev.flinkmysql.sql.script.Token;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Refuses date patterns in MySQL's style. Flink takes Java's, in which {@code %m} is a percent sign
 * and the minute. Java also gives YYYY and DD other meanings than most people expect.
 */
final class DatePatterns {
  private static final Set<String> FLINK_FUNCTIONS =
      Set.of(
          "DATE_FORMAT",
          "FROM_UNIXTIME",
          "UNIX_TIMESTAMP",
          "TO_DATE",
          "TO_TIMESTAMP",
          "TO_TIMESTAMP_LTZ");

  private static final Map<String, String> MYSQL_FUNCTIONS =
      Map.of("STR_TO_DATE", "TO_TIMESTAMP or TO_DATE", "TIME_FORMAT", "DATE_FORMAT");

  /** Weeks are missing: Java counts them by the JVM's locale, and MySQL in four ways of its own. */
  private static final Map<String, String> IN_JAVA =
      Arrays.stream(
              ("Y=yyyy,y=yy,m=MM,c=M,M=MMMM,b=MMM,d=dd,e=d,j=DDD,W=EEEE,a=EEE,H=HH,k=H,h=hh,I=hh,"
                      + "l=h,i=mm,s=ss,S=ss,f=SSSSSS,p=a,T=HH:mm:ss,r=hh:mm:ss a,%=%")
                  .split(","))
          .collect(Collectors.toMap(pair -> "%" + pair.charAt(0), pair -> pair.substring(2)));

  private static final Pattern SPECIFIER = Pattern.compile("%[A-Za-z]");
  private static final Pattern PIECE = Pattern.compile("%[A-Za-z%]|[A-Za-z]+|'");

  private static final String WRONG_CAPITAL =
      " would give wrong dates. In Flink's patterns, Y is the year that a week belongs to, and D is the day of the year. Write yyyy for the year, and dd for the day of the month.";

  private DatePatterns() {}

  static void check(Statement statement) {
    List<Token> tokens = statement.tokens();
    for (int i = 0; i + 1 < tokens.size(); i++) {
      String function = tokens.get(i).value().toUpperCase(Locale.ROOT);
      if (tokens.get(i + 1).is("(")
          && (FLINK_FUNCTIONS.contains(function) || MYSQL_FUNCTIONS.containsKey(function))) {
        for (Token literal : literalsOfSecondArgument(tokens, i + 2)) {
          // In Java's patterns, whatever stands between quotes is plain text, and no mistake.
          String letters = literal.value().replaceAll("'[^']*'", " ");
          if (SPECIFIER.matcher(letters).find()) {
            throw statement.refusal(literal.start(), advice(function, literal));
          }
          if (letters.matches("(?s)[^w]*Y[^w]*|(?=.*M).*D.*")) {
            throw statement.refusal(literal.start(), literal.text() + WRONG_CAPITAL);
          }
        }
      }
    }
  }

  private static List<Token> literalsOfSecondArgument(List<Token> tokens, int from) {
    int depth = tokens.get(from - 1).depth() + 1;
    IntPredicate inArgument = i -> tokens.get(i).depth() > depth || !tokens.get(i).is(",");
    return IntStream.range(from, tokens.size())
        .takeWhile(i -> tokens.get(i).depth() >= depth)
        .dropWhile(inArgument)
        .skip(1)
        .takeWhile(inArgument)
        .filter(i -> tokens.get(i).kind() == Token.Kind.LITERAL)
        // A literal in a condition, as in CASE WHEN unit = 'YEAR', is no pattern.
        .filter(i -> tokens.get(i - 1).is(",", "(", "|", "THEN", "ELSE"))
        .mapToObj(tokens::get)
        .toList();
  }

  private static String advice(String function, Token literal) {
    String cause = literal.text() + " is a date pattern in MySQL's style, and Flink takes Java's. ";
    StringBuilder java = new StringBuilder();
    Matcher piece = PIECE.matcher(literal.value());
    while (piece.find()) {
      String text = piece.group();
      if (text.startsWith("%") && !IN_JAVA.containsKey(text)) {
        return cause
            + "That has nothing for %s. Use WEEK(...), DAYOFWEEK(...) or DAYOFMONTH(...)."
                .formatted(text);
      }
      piece.appendReplacement(
          java, IN_JAVA.getOrDefault(text, text.equals("'") ? "''" : "'" + text + "'"));
    }
    String pattern = Token.literal(piece.appendTail(java).toString());
    String other = MYSQL_FUNCTIONS.get(function);
    return cause + "Write " + pattern + (other == null ? "." : ", and use " + other + ".");
  }
}
