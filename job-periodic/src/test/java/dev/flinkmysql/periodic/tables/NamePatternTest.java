package dev.flinkmysql.periodic.tables;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class NamePatternTest {
  @Property(seed = "1", tries = 300)
  void aQuotedNameMatchesOnlyItself(
      @ForAll("names") String table,
      @ForAll("names") String column,
      @ForAll("names") String other) {
    List<NamePattern> patterns =
        list(" " + Sql.quote(table) + " . " + Sql.quote(column) + ",\r\n,");

    assertThat(patterns).hasSize(1);
    assertThat(patterns.get(0).matchesColumn(new TableName("db", table), column)).isTrue();
    assertThat(patterns.get(0).matchesColumn(new TableName("db", table), other))
        .isEqualTo(other.equals(column));
  }

  @Property(seed = "2", tries = 300)
  void aStarStandsForAnyCharacters(@ForAll("names") String middle) {
    NamePattern pattern = list("tmp_*$1").get(0);

    assertThat(pattern.matchesTable(new TableName("db", "TMP_" + middle + "$1"))).isTrue();
    assertThat(pattern.matchesTable(new TableName("db", "tmpx" + middle + "$1"))).isFalse();
  }

  @Property(seed = "3", tries = 500)
  void anyTextIsReadOrRefused(@ForAll("names") String text) {
    try {
      assertThat(list(text))
          .allMatch(pattern -> pattern.parts().size() <= 2 && !pattern.last().name().isEmpty());
    } catch (Refusal refusal) {
      assertThat(refusal).hasMessageContaining("cannot be read");
    }
  }

  @Provide
  Arbitrary<String> names() {
    return Arbitraries.strings().withChars("ab表*.,` \n\\").ofMinLength(1).ofMaxLength(8);
  }

  private static List<NamePattern> list(String text) {
    return NamePattern.list("option", text, 2, "TABLE.COLUMN");
  }
}
