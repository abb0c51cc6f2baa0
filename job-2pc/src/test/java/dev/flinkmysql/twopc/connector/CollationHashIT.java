package dev.flinkmysql.twopc.connector;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.util.MathUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the hash against the server's own equality. */
@FlinkMySqlTest
class CollationHashIT {
  private static final long SEED = Long.getLong("seed", 20);

  /** The spellings in each group are equal in some collation. */
  private static final List<String> GROUPS =
      List.of(
          "a|A|á|Å|a\u0301|ａ|𝐀|ª",
          "ss|ß|SS|ẞ|s|ſ",
          "ae|æ|Æ|ä|a",
          "|\u0000|\u00AD|\u200B|\u0301|\uFE0F|\uDB40\uDC01",
          "| |  |\u00A0|\u3000|\t|\n",
          "ch|CH|c\u200Bh",
          "l·|ŀ|L·|l",
          "й|и\u0306|Й|и",
          "เก|กเ|\u0E33|\u0E4D\u0E32",
          "각|\u1100\u1161\u11A8|가\u11A8",
          "か|カ|ｶ|が|か\u3099",
          "丽|\uD87E\uDC00|李|\uF9E1",
          "😀|😁|\uFFFD|𐐀|𐐨|\uDBFF\uDFFD",
          "ffi|ﬃ|1|①|１|\uFDFA|صلى الله");

  private Database db;
  private MySql mysql;

  @BeforeEach
  void account(Database database) {
    db = database.grant("SELECT");
    mysql = MySql.of(db.url(), db.username(), db.password());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "VARCHAR(40) COLLATE utf8mb4_0900_ai_ci",
        "CHAR(40) COLLATE utf8mb4_0900_ai_ci",
        "VARCHAR(2) COLLATE utf8mb4_0900_as_ci",
        "VARCHAR(40) COLLATE utf8mb4_0900_as_cs",
        "CHAR(40) COLLATE utf8mb4_0900_bin",
        "VARCHAR(40) COLLATE utf8mb4_bin",
        "VARCHAR(40) COLLATE utf8mb4_general_ci",
        "VARCHAR(40) COLLATE utf8mb4_unicode_ci",
        "VARCHAR(40) COLLATE utf8mb4_unicode_520_ci",
        "VARCHAR(40) COLLATE utf8mb3_general_ci",
        "VARCHAR(40) COLLATE latin1_swedish_ci",
        "VARCHAR(40) COLLATE gbk_chinese_ci",
        "VARCHAR(40) COLLATE gb18030_chinese_ci"
      })
  void textsThatMySqlStoresAsEqualKeysHaveOneHash(String type) throws SQLException {
    Column column = column(type);
    List<String> texts = randomTexts();
    List<List<Integer>> equalPairs;
    try (Connection connection = db.connect()) {
      String rows = String.join(", ", Collections.nCopies(texts.size(), "(?)"));
      Sql.execute(connection, "INSERT IGNORE INTO t (k) VALUES " + rows, texts.toArray());
      // A character that the column lacks has become a question mark. A strict INSERT rejects it.
      equalPairs =
          Sql.query(
              connection,
              "SELECT a.n, b.n FROM t a JOIN t b ON a.k = b.k AND a.n < b.n WHERE INSTR(a.k, '?') = 0",
              row -> List.of(row.getInt(1) - 1, row.getInt(2) - 1));
    }
    CollationHash hash = new CollationHash(mysql);

    assertThat(CollationHash.supports(column)).isTrue();
    assertThat(equalPairs).anyMatch(pair -> !texts.get(pair.get(0)).equals(texts.get(pair.get(1))));
    for (List<Integer> pair : equalPairs) {
      String one = texts.get(pair.get(0));
      String other = texts.get(pair.get(1));
      assertThat(hash.hash(column, one))
          .as(() -> "%s and %s, seed %s".formatted(codes(one), codes(other), SEED))
          .isEqualTo(hash.hash(column, other));
    }
  }

  @Test
  void chineseNamesAndNumberedKeysAreSpreadEvenly() {
    Column column = column("VARCHAR(40) COLLATE utf8mb4_0900_ai_ci");
    CollationHash hash = new CollationHash(mysql);
    List<String> names = IntStream.range(0, 8000).mapToObj(i -> "李" + (char) ('一' + i)).toList();
    List<String> numbered = IntStream.range(0, 80_000).mapToObj(i -> "user" + i).toList();

    for (List<String> keys : List.of(names, numbered)) {
      var perSubtask =
          keys.stream()
              .collect(groupingBy(k -> MathUtils.murmurHash(hash.hash(column, k)) % 8, counting()));
      assertThat(perSubtask.values()).hasSize(8).allMatch(n -> n < 1.25 * keys.size() / 8);
    }
  }

  private Column column(String type) {
    db.execute("CREATE TABLE t (n INT AUTO_INCREMENT PRIMARY KEY, k %s, KEY (k))".formatted(type));
    Table table = mysql.check(c -> Table.require(c, new TableName(db.name(), "t")));
    return table.column("k").orElseThrow();
  }

  /** Several spellings each of many short words. */
  private static List<String> randomTexts() {
    Random random = new Random(SEED);
    List<String> texts = new ArrayList<>();
    for (int word = 0; word < 150; word++) {
      int[] groups = random.ints(1 + random.nextInt(3), 0, GROUPS.size()).toArray();
      for (int spelling = 0; spelling < 10; spelling++) {
        texts.add(
            IntStream.of(groups)
                    .mapToObj(group -> GROUPS.get(group).split("\\|", -1))
                    .map(spellings -> spellings[random.nextInt(spellings.length)])
                    .collect(joining())
                + " ".repeat(random.nextInt(2)));
      }
    }
    return texts;
  }

  private static List<String> codes(String text) {
    return text.codePoints().mapToObj(Integer::toHexString).toList();
  }
}
