package dev.flinkmysql.sql;

import dev.flinkmysql.common.BadRecord;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.write.Batch;
import dev.flinkmysql.common.write.Replay;
import dev.flinkmysql.common.write.RowLetters;
import dev.flinkmysql.common.write.TableWriter;
import dev.flinkmysql.common.write.ValueRule;
import dev.flinkmysql.sql.operators.Failures;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * {@code bin/run sql replay}: appends each row that a target has rejected to that target alone. The
 * script's other targets already have their rows, so the row does not go through the script again.
 */
final class RowReplay {
  private final PrintStream out;
  private final Set<List<String>> visited = new HashSet<>();

  RowReplay(PrintStream out) {
    this.out = out;
  }

  /** Each account goes through a database once, since it may be the only one for some table. */
  void run(MySql mysql, String database) {
    if (!visited.add(List.of(mysql.properties().getProperty("user"), mysql.address(), database))) {
      return;
    }
    Replay replay = new Replay(mysql, database, out);
    replay.say("Replaying the rows in %s.dead_letters, through %s.".formatted(database, mysql));
    for (Replay.Group group : replay.groups()) {
      String target = RowLetters.sqlTarget(group.topic());
      if (target == null) {
        replay.keep(group, "Kept for '%s', since %s".formatted(group.writer(), whyKept(group)));
        continue;
      }
      try {
        replay.replay(group, mysql.check(c -> writer(c, new TableName(database, target))));
      } catch (Refusal refusal) {
        // The table may belong to another script, and must not keep this one's letters waiting.
        replay.keep(group, "Kept for %s (%s)".formatted(target, refusal.getMessage()));
      }
    }
    replay.summarise();
  }

  private static String whyKept(Replay.Group group) {
    if (group.topic().startsWith("(epoch ")) {
      return "an earlier release stored these rows as ambiguous text (INSERT each row yourself, and DELETE its letter, whose topic starts with '(epoch ')";
    }
    if (group.writer().startsWith(Failures.WRITER)) {
      return "they have failed inside the query, and other targets may count them (correct this target yourself, and DELETE their letters)";
    }
    return group.writer().startsWith("sql ") && !group.topic().startsWith("(")
        ? "they are messages that reached no target (correct them, send them to the topic %s again, and DELETE their letters)"
            .formatted(group.topic())
        : "they belong to another kind of job";
  }

  private static Replay.LetterWriter writer(Connection checking, TableName name)
      throws SQLException {
    Table table = Table.require(checking, name);
    table.requireInnoDb();
    Privilege.require(checking, table, Privilege.INSERT);
    TableWriter writer = TableWriter.appending(table, ValueRule.SQL);
    return (connection, letter) -> {
      Batch row = RowLetters.read(letter);
      Table now = writer.watch().current(connection);
      try {
        writer.watch().written(now, row.columns());
      } catch (SQLException otherColumns) {
        // The job would wait for such a table. Another INSERT's letters may still fit it.
        throw new BadRecord(String.valueOf(otherColumns.getMessage()));
      }
      writer.write(connection, row);
      return Replay.Result.WRITTEN;
    };
  }
}
