package dev.flinkmysql.twopc.connector;

import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.SqlErrors;
import java.io.Serializable;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.util.MathUtils;

/**
 * Hashes text, so that two texts that are equal in a column's collation have the same hash.
 *
 * <p>MySQL compares two texts by their weights, which are bytes that WEIGHT_STRING returns. Equal
 * texts have the same weights, except for those of trailing spaces. The hash is therefore a sum
 * over the bytes of the weights, without the bytes that occur in the weight of a space. A sum can
 * be taken character by character, so MySQL is asked only once for each block of characters.
 */
final class CollationHash implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int BLOCK_SIZE = 4096;

  /**
   * The collations in which a character's weight does not depend on its neighbours. That of a
   * language may weigh two letters as one, such as ch in Czech.
   */
  private static final Pattern WEIGHS_EACH_CHARACTER =
      Pattern.compile(
          "[a-z0-9]+_(bin|general_ci|unicode_ci|unicode_520_ci|0900_bin|0900_a[is]_c[is])"
              + "|latin1_swedish_ci|(gbk|gb18030)_chinese_ci");

  private final MySql mysql;

  /** For each collation and each block that has been needed, the hashes of its characters. */
  private final Map<String, int[][]> blocksByCollation = new HashMap<>();

  CollationHash(MySql mysql) {
    this.mysql = mysql;
  }

  static boolean supports(Column column) {
    return column.dataType().endsWith("char")
        && WEIGHS_EACH_CHARACTER.matcher(String.valueOf(column.collation())).matches();
  }

  int hash(Column column, String text) {
    int[][] blocks =
        blocksByCollation.computeIfAbsent(
            column.collation(), unused -> new int[(Character.MAX_CODE_POINT + 1) / BLOCK_SIZE][]);
    int hash = 0;
    // MySQL cuts off white space beyond the column's length, a line break for example.
    for (int at = 0, count = 0; at < text.length() && count < column.length(); count++) {
      int character = text.codePointAt(at);
      at += Character.charCount(character);
      int block = character / BLOCK_SIZE;
      if (blocks[block] == null) {
        blocks[block] = hashBlock(column, block * BLOCK_SIZE);
      }
      hash += blocks[block][character % BLOCK_SIZE];
    }
    return hash;
  }

  private int[] hashBlock(Column column, int first) {
    IntStream block = IntStream.range(first, first + BLOCK_SIZE);
    List<byte[]> weights = weights(column, IntStream.concat(IntStream.of(' '), block));
    Set<Integer> ofSpace = bytes(weights.get(0)).boxed().collect(Collectors.toSet());
    return weights.stream()
        .skip(1)
        .map(weight -> bytes(weight).filter(b -> !ofSpace.contains(b)))
        .mapToInt(counted -> counted.map(MathUtils::murmurHash).sum())
        .toArray();
  }

  private List<byte[]> weights(Column column, IntStream characters) {
    String query =
        """
        SELECT WEIGHT_STRING(
          CONVERT(CONVERT(UNHEX(LPAD(HEX(code), 8, '0')) USING utf32) USING %s) COLLATE %s)
        FROM JSON_TABLE('%s', '$[*]' COLUMNS (n FOR ORDINALITY, code INT PATH '$')) AS characters
        ORDER BY n"""
            .formatted(column.charset(), column.collation(), characters.boxed().toList());
    try (Session session = new Session(mysql, new SimpleCounter())) {
      // The weight is NULL for a code that is no character.
      return session.call(
          connection ->
              Sql.query(
                  connection,
                  query,
                  row -> Objects.requireNonNullElse(row.getBytes(1), new byte[0])));
    } catch (SQLException e) {
      throw SqlErrors.failure(e, mysql);
    }
  }

  private static IntStream bytes(byte[] weight) {
    return IntStream.range(0, weight.length).map(i -> weight[i]);
  }
}
