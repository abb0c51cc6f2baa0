package dev.flinkmysql.twopc;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.twopc.sink.Branches;
import dev.flinkmysql.twopc.sink.SinkId;
import java.util.List;

/** {@code bin/run 2pc branches}: what a job that did not stop cleanly has left prepared. */
final class ListBranches {
  private ListBranches() {}

  static void print(Options options) {
    String name = SinkOptions.name(options);
    Branches branches = new Branches(new SinkId(name, SinkOptions.table(options).database()));
    List<String> xids =
        MySql.from(options)
            .check(
                connection -> {
                  Branches.requirePrivilege(connection);
                  return branches.prepared(connection).stream().map(branches::xid).toList();
                });
    if (xids.isEmpty()) {
      System.out.println("Sink '" + name + "' has no prepared branch.");
      return;
    }
    System.out.println("Sink '" + name + "' has these prepared branches:");
    xids.forEach(xid -> System.out.println("  " + xid));
    System.out.print(
        """
        They block DDL on their tables. To settle them, resume the job from its newest
        checkpoint, then stop it with a savepoint (Ctrl-C under bin/run, or flink stop).
        Only that checkpoint knows which must commit: XA COMMIT by hand can duplicate rows,
        and XA ROLLBACK can lose them. If the job will never run again, XA ROLLBACK each.
        """);
  }
}
