package dev.flinkmysql.twopc.sink;

import dev.flinkmysql.testkit.Database;

/** The names of a sink's locks, by which a test finds a session or holds a step back. */
public final class Locks {
  private Locks() {}

  public static String forCommitting(Database db, String sink, int subtask) {
    return NamedLock.forCommitting(new SinkId(sink, db.name()), subtask).name();
  }

  public static String forWriting(Database db, String sink, int subtask) {
    return NamedLock.forWriting(new SinkId(sink, db.name()), subtask).name();
  }
}
