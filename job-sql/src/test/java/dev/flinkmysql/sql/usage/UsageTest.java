package dev.flinkmysql.sql.usage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import java.util.List;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UsageTest {
  @ParameterizedTest
  @CsvSource({"shop, Orders, false", "SHOP, orders, false", "shop, archive, true"})
  void anInsertThatReadsItsTargetInAnyLetterCaseCannotBeRepeated(
      String database, String target, boolean repeatable) {
    Usage usage = new Usage("");
    usage.noteRead(ObjectIdentifier.of("mysql", "shop", "orders"), new TableName("shop", "orders"));
    usage.noteWritten(
        MySql.of("jdbc:mysql://localhost/shop", "job", ""),
        new Table(new TableName(database, target), "InnoDB", List.of(), List.of()));

    assertThat(usage.canRepeat()).isEqualTo(repeatable);
  }
}
