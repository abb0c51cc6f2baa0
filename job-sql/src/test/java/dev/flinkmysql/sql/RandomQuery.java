package dev.flinkmysql.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A generated query over the tables of {@link RandomChanges}, in Flink's spelling and in MySQL's.
 *
 * <p>Every step reads and gives the columns {@code k}, a key, {@code g}, one of a few groups, and
 * {@code v}, a value. So any step can follow any other. The last step may add {@code j} as a second
 * part of the key. In the text, {@code {a|b}} stands for a in Flink and for b in MySQL.
 */
final class RandomQuery {
  private static final Pattern SPELLINGS = Pattern.compile("\\{([^|]*)\\|([^}]*)}");

  private final Random random;
  private final int number;
  private final boolean lookupsMayChange;
  private final RandomChanges.Source source;
  private final Set<String> tables = new TreeSet<>();
  private final List<String> views = new ArrayList<>();
  private final boolean hasTwoKeyColumns;
  private final String text;

  /**
   * @param number goes into the names of its tables, views and target
   * @param settings the SET statements of its script
   */
  RandomQuery(Random random, int number, String settings) {
    this.random = random;
    this.number = number;
    // A mini-batch may fold two changes into none, which is then not looked up.
    lookupsMayChange = !settings.contains("mini-batch");
    source =
        settings.contains("cdc-events-duplicate")
            ? RandomChanges.Source.DEBEZIUM_WITH_KEY
            : pick(RandomChanges.Source.values());
    hasTwoKeyColumns = random.nextInt(4) == 0;
    int depth = 1 + random.nextInt(3);
    text = hasTwoKeyColumns ? withTwoKeyColumns(depth - 1) : query(depth);
  }

  String target() {
    return "target_" + number;
  }

  String targetDefinition() {
    return "CREATE TABLE %s (k BIGINT, %s g BIGINT, v BIGINT, PRIMARY KEY (%s))"
        .formatted(target(), hasTwoKeyColumns ? "j BIGINT," : "", hasTwoKeyColumns ? "k, j" : "k");
  }

  /** The names of the {@link RandomChanges} tables that it reads from Kafka. */
  Set<String> tables() {
    return tables;
  }

  /** Each query declares its own Kafka tables, so that each has its own consumer group. */
  String nameOf(String table) {
    return table + "_" + number;
  }

  /** Its tables, its views and its INSERT, as one line of a script. */
  String forFlink(RandomChanges changes) {
    List<String> statements = new ArrayList<>();
    tables.forEach(table -> statements.add(changes.declaration(table, nameOf(table), source)));
    statements.addAll(views);
    statements.add("INSERT INTO " + target() + " " + spelt(text, 1));
    return String.join("; ", statements).replace('\n', ' ') + ";";
  }

  String forMySql() {
    return spelt(text, 2);
  }

  @Override
  public String toString() {
    return "%s from %s: %s %s".formatted(target(), source, views, spelt(text, 1));
  }

  private static String spelt(String sql, int dialect) {
    Matcher both = SPELLINGS.matcher(sql);
    return both.replaceAll(found -> Matcher.quoteReplacement(found.group(dialect)));
  }

  private String query(int depth) {
    if (depth == 0) {
      return leaf();
    }
    return switch (random.nextInt(13)) {
      case 0 -> "SELECT k, g, v FROM (%s) t WHERE %s".formatted(query(depth - 1), condition());
      case 1 -> "SELECT k, MOD(v, 3) AS g, v + g AS v FROM (%s) t".formatted(query(depth - 1));
      case 2 -> view(query(depth));
      case 3, 4 -> aggregate(query(depth - 1));
      case 5, 6, 7 -> join(query(depth - 1), query(random.nextInt(depth)));
      case 8 -> subquery(query(depth - 1), leaf());
      case 9 ->
          "SELECT a.k, b.city AS g, a.v FROM %s"
              .formatted(lookup(query(depth - 1), pick("", "LEFT"), "fixed"));
      case 10 ->
          "SELECT k, %s AS g, v FROM %s".formatted(pick("g", "place"), topN(query(depth - 1)));
      case 11 ->
          "SELECT k * 1000 + j AS k, g, v FROM (%s) t".formatted(withTwoKeyColumns(depth - 1));
      default ->
          "SELECT k * 2 AS k, g, v FROM (%s) a UNION ALL SELECT k * 2 + 1, g, v FROM (%s) b"
              .formatted(query(depth - 1), leaf());
    };
  }

  private String withTwoKeyColumns(int depth) {
    return switch (random.nextInt(5)) {
      case 4 ->
          "SELECT k, g AS j, %s AS g, v FROM %s".formatted(pick("g", "place"), topN(query(depth)));
      case 0 -> "SELECT g AS k, place AS j, k AS g, v FROM " + topN(query(depth));
      case 1 ->
          "SELECT a.k, b.k AS j, b.g, a.v FROM (%s) a JOIN (%s) b ON a.g = b.g %s"
              .formatted(query(depth), table("people"), extra());
      case 2 -> "SELECT a.k, b.id AS j, b.city AS g, a.v FROM " + changingLookup("", "cust");
      default -> "SELECT a.k, b.id AS j, b.city AS g, a.v FROM " + changingLookup("", "id");
    };
  }

  private String leaf() {
    return switch (random.nextInt(7)) {
      case 0, 1 -> table("orders");
      case 2 -> table("people");
      case 3 ->
          """
          SELECT g AS k, MOD(v, 4) AS g, v FROM (SELECT g, v, ROW_NUMBER() OVER (PARTITION BY g
          ORDER BY {PROCTIME()|k} %s) AS place FROM (%s) t) t WHERE place = 1"""
              .formatted(pick("ASC", "DESC"), table("clicks"));
      case 4 -> table("clicks");
      default ->
          "SELECT a.k, b.city AS g, %s AS v FROM %s"
              .formatted(pick("a.v", "b.cap"), changingLookup(pick("", "LEFT"), "id"));
    };
  }

  private String table(String name) {
    tables.add(name);
    return "SELECT k, g, v FROM {%s|%s}".formatted(nameOf(name), name);
  }

  /** MySQL joins each order with the dimension as it was when the order was last changed. */
  private String changingLookup(String kind, String column) {
    if (!lookupsMayChange) {
      return lookup(table("orders"), kind, "fixed").replace("b.id = a.g", "b." + column + " = a.g");
    }
    tables.add("orders");
    return """
        {%s|orders} a %s JOIN
        {dimension FOR SYSTEM_TIME AS OF a.pt|dimension_history} b
        ON b.%s = a.g {|AND b.phase = a.phase} %s"""
        .formatted(nameOf("orders"), kind, column, pick("", "", "AND a.v > b.cap"));
  }

  private String lookup(String input, String kind, String table) {
    return """
        (SELECT k, g, v {, PROCTIME() AS pt|} FROM (%s) t) a
        %s JOIN %s {FOR SYSTEM_TIME AS OF a.pt|} b ON b.id = a.g %s"""
        .formatted(input, kind, table, pick("", "", "AND a.v > b.cap"));
  }

  private String view(String query) {
    String name = nameOf("view_" + views.size());
    views.add("CREATE TEMPORARY VIEW " + name + " AS " + spelt(query, 1));
    return "SELECT k, g, v FROM {%s|(%s) t}".formatted(name, spelt(query, 2));
  }

  private String aggregate(String input) {
    return """
        SELECT g AS k, COUNT(*) AS g, CAST(%s AS {BIGINT|SIGNED}) AS v
        FROM (SELECT COALESCE(g, -1) AS g, v FROM (%s) t) t GROUP BY t.g %s"""
        .formatted(
            pick("SUM(v)", "MAX(v)", "MIN(v)", "COUNT(DISTINCT v)", "COUNT(*)"),
            input,
            pick("", "", "HAVING COUNT(*) < 4", "HAVING SUM(t.v) > 9"));
  }

  private String join(String a, String b) {
    String on = pick("b.k = a.k ", "b.k = a.g ") + extra();
    String kind = pick("", "LEFT", "LEFT", "RIGHT", "FULL");
    if (kind.equals("RIGHT")) {
      return "SELECT a.k, b.g, a.v FROM (%s) b RIGHT JOIN (%s) a ON %s".formatted(b, a, on);
    }
    if (!kind.equals("FULL")) {
      return "SELECT a.k, b.g, a.v FROM (%s) a %s JOIN (%s) b ON %s".formatted(a, kind, b, on);
    }
    // MySQL has no FULL JOIN.
    String join =
        "SELECT COALESCE(a.k, b.k) AS k, b.g, a.v FROM (%s) a %s JOIN (%s) b ON b.k = a.k";
    return "{%s|%s UNION %s}"
        .formatted(
            spelt(join.formatted(a, "FULL", b), 1),
            spelt(join.formatted(a, "LEFT", b), 2),
            spelt(join.formatted(a, "RIGHT", b), 2));
  }

  /** Flink cannot plan EXISTS together with a lookup. */
  private String subquery(String a, String b) {
    String not = pick("", "NOT");
    String column = pick("k", "g");
    return (a + b + views).contains("SYSTEM_TIME") || random.nextBoolean()
        ? "SELECT k, g, v FROM (%s) a WHERE %s %s IN (SELECT k FROM (%s) b)"
            .formatted(a, column, not, b)
        : "SELECT k, g, v FROM (%s) a WHERE %s EXISTS (SELECT 1 FROM (%s) b WHERE b.k = a.%s %s)"
            .formatted(a, not, b, column, extra());
  }

  private String topN(String input) {
    return """
        (SELECT k, g, v, {|CAST(}ROW_NUMBER() OVER (PARTITION BY g ORDER BY v %s, k){| AS SIGNED)} AS place
        FROM (SELECT k, COALESCE(g, -1) AS g, v FROM (%s) t) t) t WHERE place <= %s"""
        .formatted(pick("ASC", "DESC"), input, pick(1, 2, 3));
  }

  private String condition() {
    return pick("v > 4", "MOD(k, 3) > 0", "g IS NULL OR g < 3", "v BETWEEN 2 AND 7");
  }

  private String extra() {
    return pick("", "", "AND a.v > b.v");
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
