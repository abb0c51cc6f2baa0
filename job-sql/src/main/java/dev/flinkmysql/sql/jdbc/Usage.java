package dev.flinkmysql.sql.jdbc;

import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.table.catalog.ObjectIdentifier;

/** What one statement does with its tables. The connectors note it while Flink plans. */
public final class Usage {
  /** The targets of its INSERTs, each with its list of columns, which is empty for all of them. */
  final Map<ObjectIdentifier, List<String>> targets;

  final Set<ObjectIdentifier> sources = new HashSet<>();
  final Set<String> read = new HashSet<>();
  final Set<String> written = new HashSet<>();
  final Set<String> keyless = new TreeSet<>();
  boolean everySinkUpserts = true;

  public Usage(Map<ObjectIdentifier, List<String>> targets) {
    this.targets = new HashMap<>(targets);
  }

  /** The sinks that keep a row twice if it is sent twice. */
  public Set<String> keylessSinks() {
    return keyless;
  }

  /** Whether a second attempt only overwrites the rows of the first, and reads none of them. */
  public boolean canRepeat() {
    return everySinkUpserts && Collections.disjoint(read, written);
  }

  /** Whether every sink writes by key. */
  public boolean upserts() {
    return everySinkUpserts;
  }

  public boolean hasSourcesOf(Usage other) {
    return sources.equals(other.sources);
  }
}
