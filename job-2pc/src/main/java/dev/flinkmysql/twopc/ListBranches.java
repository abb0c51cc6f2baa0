package dev.flinkmysql.twopc;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.twopc.sink.XaBranches;
import java.util.List;

/** {@code bin/run 2pc branches}: what a job that did not stop cleanly has left prepared. */
final class ListBranches {
  private ListBranches() {}

  static void print(Options given) {
    SinkOptions options = SinkOptions.from(given);
    String name = options.name();
    XaBranches branches = new XaBranches(options.history().sink());
    List<String> xids =
        options
            .mysql()
            .check(
                connection -> {
                  XaBranches.requirePrivilege(connection);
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
        They block DDL on their tables. To settle them, start the job, then stop it with a
        savepoint (Ctrl-C under bin/run, or flink stop). If it will never run again, XA ROLLBACK each.
        """);
  }
}
