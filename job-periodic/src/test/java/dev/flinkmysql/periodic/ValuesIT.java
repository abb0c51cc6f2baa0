package dev.flinkmysql.periodic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flinkmysql.testkit.Database;
import dev.flinkmysql.testkit.Flink;
import dev.flinkmysql.testkit.FlinkMySqlTest;
import dev.flinkmysql.testkit.Query;
import org.junit.jupiter.api.Test;

/** Every value arrives unchanged, both in a first copy and in a repair. */
@FlinkMySqlTest
class ValuesIT {
  @Test
  void theEdgesOfEveryColumnType(Database source, Database target, Flink flink) {
    source
        .loadResource("every-type.sql")
        .loadResource("awkward-types.sql")
        .grant("SELECT")
        .grant(Scenario.TARGET_PRIVILEGES, target.name() + ".*")
        .setGlobal("time_zone", "+05:45")
        .setGlobal("sql_mode", "ANSI,NO_BACKSLASH_ESCAPES,NO_ZERO_DATE,PAD_CHAR_TO_FULL_LENGTH");
    Flink.Wiring once =
        Scenario.job(
            source.args(
                "--source.table=*",
                "--target.url="
                    + target.url()
                    + "?serverTimezone=Asia/Shanghai&characterEncoding=latin1",
                "--rounds=1"));
    Query written = target.query("SELECT SUM(rows_written) FROM flink_periodic_rounds");

    flink.start(once).awaitFinished();
    ExactRows.assertCopied(source, target);

    flink.start(once).awaitFinished();
    assertThat(written.number()).isZero();

    ExactRows.tables(source)
        .forEach(table -> target.execute("DELETE FROM " + table + " WHERE id <> 4"));
    // A chunk that is not empty is repaired key by key.
    target.execute("INSERT INTO awkward (id) VALUES (4)", "INSERT INTO structures (id) VALUES (4)");
    flink.start(once).awaitFinished();
    ExactRows.assertCopied(source, target);
  }
}
