package dev.flinkmysql.twopc.bookkeeping;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.NamedLock;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.values.Literals;
import java.io.Serializable;
import java.util.UUID;
import org.apache.flink.annotation.Internal;

/** Identifies a sink. Unlike the JobID, it stays the same from one run to the next. */
@Internal
public record SinkId(String name, String database) implements Serializable {
  private static final int LONGEST_NAME = 255;

  /** The first column of every bookkeeping table. */
  static final String COLUMN =
      "sink VARCHAR(%s) CHARSET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL".formatted(LONGEST_NAME);

  public SinkId {
    if (name.isBlank() || name.length() > LONGEST_NAME) {
      throw new Refusal("Give the sink a name of 1 to %s characters.".formatted(LONGEST_NAME));
    }
  }

  /**
   * For XA ids and lock names, which all databases of a server share and which are short. It holds
   * only letters, digits and hyphens.
   */
  public String onServer() {
    return "flink-" + UUID.nameUUIDFromBytes((database + '\0' + name).getBytes(UTF_8));
  }

  /** Held by the one session on which a subtask's writer may write. */
  public NamedLock writingLock(int subtask) {
    return new NamedLock(onServer() + "-write-" + subtask);
  }

  /** Held while one of a subtask's transactions is committed. */
  public NamedLock committingLock(int subtask) {
    return new NamedLock(onServer() + "-commit-" + subtask);
  }

  /**
   * Held by the one session that collects the new rows of a rebuild, until it has committed them.
   */
  public NamedLock rebuildingLock() {
    return new NamedLock(onServer() + "-rebuild");
  }

  /** After a deadlock, committers write one at a time, each while it holds this lock. */
  public NamedLock turn() {
    return new NamedLock(onServer() + "-upsert");
  }

  /** The name as a user types it in a statement. */
  public String literal() {
    return Literals.append(new StringBuilder(), name).toString();
  }

  public TableName deadLetters() {
    return table("dead_letters");
  }

  public TableName table(String table) {
    return new TableName(database, table);
  }
}
