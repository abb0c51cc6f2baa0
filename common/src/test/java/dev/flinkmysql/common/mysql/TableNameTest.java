package dev.flinkmysql.common.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.flinkmysql.common.Refusal;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TableNameTest {
  @Test
  void theDatabaseIsOptional() {
    assertThat(TableName.parse(" orders ", "shop")).isEqualTo(new TableName("shop", "orders"));
    assertThat(TableName.parse("crm.user", "shop")).isEqualTo(new TableName("crm", "user"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "a.b.c", "a.", "`a", "a`; DROP TABLE b"})
  void whatIsNoNameIsRefused(String text) {
    assertThatExceptionOfType(Refusal.class).isThrownBy(() -> TableName.parse(text, "shop"));
  }

  @Property(seed = "1")
  void aQuotedNameReadsBack(@ForAll("names") String database, @ForAll("names") String table) {
    TableName name = new TableName(database, table);

    assertThat(TableName.parse(name.sql(), "other")).isEqualTo(name);
  }

  @Provide
  Arbitrary<String> names() {
    return Arbitraries.strings().withChars("a`.' ;\\表").ofMinLength(1).ofMaxLength(64);
  }
}
