package dev.flinkmysql.sql;

import dev.flinkmysql.testkit.Database;
import java.util.List;
import java.util.stream.Stream;

/** A copy of some targets and of the sinks' bookkeeping, as they were at one moment. */
record Backup(Database db, List<String> tables) {
  /** No job may commit meanwhile. Under READ COMMITTED, the copy waits for no lock. */
  static Backup of(Database db, String... targets) {
    List<String> tables =
        Stream.concat(Stream.of(targets), Stream.of("sink_markers", "sink_writers", "sink_staging"))
            .toList();
    for (String table : tables) {
      db.execute(
          "CREATE TABLE backup_%s LIKE %<s; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; INSERT INTO backup_%<s TABLE %<s"
              .formatted(table));
    }
    return new Backup(db, tables);
  }

  /** A reader sees all of it or none. */
  void restore() {
    StringBuilder sql = new StringBuilder("START TRANSACTION;");
    tables.forEach(
        table -> sql.append("DELETE FROM %s; INSERT INTO %<s TABLE backup_%<s;".formatted(table)));
    db.execute(sql + "COMMIT");
  }
}
