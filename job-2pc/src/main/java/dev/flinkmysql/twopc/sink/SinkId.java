package dev.flinkmysql.twopc.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.TableName;
import java.io.Serializable;
import java.util.UUID;

/** What stays the same from one run of a sink to the next, unlike the JobID. */
public record SinkId(String name, String database) implements Serializable {
  static final int LONGEST_NAME = 255;

  public SinkId {
    if (name.isBlank() || name.length() > LONGEST_NAME) {
      throw new Refusal("Give a sink.name of 1 to %s characters.".formatted(LONGEST_NAME));
    }
  }

  /**
   * For XA ids and lock names, which all databases of a server share and which are short. It holds
   * only letters, digits and hyphens.
   */
  String onServer() {
    return "flink-" + UUID.nameUUIDFromBytes((database + '\0' + name).getBytes(UTF_8));
  }

  TableName table(String table) {
    return new TableName(database, table);
  }
}
