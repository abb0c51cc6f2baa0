package dev.flinkmysql.sql.usage;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.twopc.connector.InsertTarget;
import dev.flinkmysql.twopc.connector.SinkCommits;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.jspecify.annotations.Nullable;

/** What one statement does with its tables. The connectors note it while Flink plans. */
@Internal
public final class Usage {
  /** Leaves space for a hash and a number within the 255 characters of a sink's name. */
  private static final int LONGEST_NAME = 200;

  /**
   * A MySQL table that the statement writes.
   *
   * @param commits null if the statement writes it directly
   */
  public record Written(MySql mysql, TableName table, @Nullable SinkCommits commits) {}

  private final String origin;
  private final Map<ObjectIdentifier, List<String>> insertedColumns = new HashMap<>();
  private final Set<ObjectIdentifier> sources = new HashSet<>();
  private final Set<String> origins = new TreeSet<>();
  private final Set<TableName> read = new HashSet<>();

  /** One for each INSERT, in their order. Two INSERTs into one table can differ in their key. */
  private final List<Delivery> sinks = new ArrayList<>();

  private final List<Written> written = new ArrayList<>();
  private final Set<TableName> overwritten = new HashSet<>();
  private int scans;
  private boolean writesOnlyInnoDb = true;
  private boolean startsAtGroupOffsets;
  private final Map<ObjectIdentifier, ResolvedSchema> schemas = new HashMap<>();

  private final Map<Integer, Rereadable> rereadable = new HashMap<>();

  /** {@code origin} starts the names of the exactly-once sinks, and stays the same in every run. */
  public Usage(String origin) {
    this.origin = origin;
  }

  /** Call it just before Flink parses the INSERT. The list is empty if the INSERT has none. */
  public void noteInsertedColumns(ObjectIdentifier table, List<String> columns) {
    insertedColumns.put(table, columns);
  }

  /** The columns that an INSERT lists for the table. Absent if the table is no target. */
  public Optional<List<String>> insertedColumns(ObjectIdentifier table) {
    return Optional.ofNullable(insertedColumns.get(table));
  }

  public void noteRead(ObjectIdentifier source, TableName table) {
    sources.add(source);
    read.add(table);
  }

  public void noteScan() {
    scans++;
  }

  /** Whether its plan sends MySQL more than one scan, be it of one table. */
  public boolean hasSeveralScans() {
    return scans > 1;
  }

  /** Notes a source outside MySQL. */
  public void noteOrigin(ObjectIdentifier source, ResolvedCatalogTable table) {
    sources.add(source);
    origins.add(place(source.getObjectName(), table.getOptions()));
    schemas.put(source, table.getResolvedSchema());
  }

  /** The declared columns and key of each source outside MySQL. */
  public Map<ObjectIdentifier, ResolvedSchema> schemas() {
    return Collections.unmodifiableMap(schemas);
  }

  public void noteRereadable(int operator, Rereadable source) {
    rereadable.put(operator, source);
  }

  /** The operator is a source, by its id in the job's graph. */
  public Optional<Rereadable> rereadable(int operator) {
    return Optional.ofNullable(rereadable.get(operator));
  }

  public void noteGroupOffsets() {
    startsAtGroupOffsets = true;
  }

  /** Whether a source without state would start where its consumer group has got to. */
  public boolean startsAtGroupOffsets() {
    return startsAtGroupOffsets;
  }

  private static String place(String table, Map<String, String> options) {
    return Stream.of("topic", "topic-pattern", "path")
        .filter(options::containsKey)
        .map(options::get)
        .findFirst()
        .orElse(table);
  }

  public void noteSink(ObjectIdentifier target, Map<String, String> options, boolean hasKey) {
    sinks.add(new Delivery(target.getObjectName(), options, hasKey, false));
  }

  /** Flink reports an OVERWRITE right after it has created the sink, so that is the last one. */
  public void noteOverwrite(TableName table) {
    overwritten.add(table);
    Delivery last = sinks.remove(sinks.size() - 1);
    sinks.add(new Delivery(last.table(), last.options(), last.hasKey(), true));
  }

  public void noteWritten(MySql mysql, Table target) {
    TableName table = target.name();
    writesOnlyInnoDb &= target.engine().equalsIgnoreCase("InnoDB");
    if (written.stream().noneMatch(other -> other.table().equals(table))) {
      written.add(new Written(mysql, table, null));
    }
  }

  /** Names an exactly-once sink. A statement set may have several for one table. */
  public String nameSink(InsertTarget target, @Nullable String given) {
    TableName typed = target.table().name();
    TableName table =
        given != null
            ? typed
            : SinkCommits.asFirstSpelled(target, String.join(", ", origins) + " -> ");
    String base = given != null ? given : shortened(origin + " -> " + table.name());
    written.removeIf(other -> other.table().equals(typed) && other.commits() == null);
    List<String> taken = exactlyOnceSinks().stream().map(SinkCommits::name).toList();
    String name = base;
    for (int n = 2; taken.contains(name); n++) {
      name = base + " #" + n;
    }
    written.add(new Written(target.mysql(), table, new SinkCommits(target, name)));
    return name;
  }

  private static String shortened(String name) {
    return name.length() <= LONGEST_NAME
        ? name
        : name.substring(0, LONGEST_NAME) + " " + UUID.nameUUIDFromBytes(name.getBytes(UTF_8));
  }

  /** The MySQL tables that it scans or looks up. */
  public Set<TableName> read() {
    return Collections.unmodifiableSet(read);
  }

  public List<Written> written() {
    return List.copyOf(written);
  }

  public List<SinkCommits> exactlyOnceSinks() {
    return written.stream().flatMap(table -> Stream.ofNullable(table.commits())).toList();
  }

  /** The topic, path or else the name of each source outside MySQL. */
  public Set<String> origins() {
    return Collections.unmodifiableSet(origins);
  }

  /** The same for each sink outside MySQL. */
  public Set<String> destinations() {
    return sinks.stream()
        .filter(sink -> !sink.isInMySql())
        .map(sink -> place(sink.table(), sink.options()))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** For each sink that stores a row twice if a stream sends it twice, a sentence of advice. */
  public List<String> repeatingSinks() {
    return sinks.stream()
        .filter(sink -> !sink.exactlyOnce() && !sink.byKey())
        .map(sink -> sink.table() + " would keep them twice. " + sink.advice())
        .toList();
  }

  /** Whether a sink relies on a row having the same key when it is sent again. */
  public boolean upsertsAtLeastOnce() {
    return sinks.stream().anyMatch(sink -> !sink.exactlyOnce() && sink.byKey());
  }

  /** Whether a second attempt at a bounded statement overwrites the first, and reads none of it. */
  public boolean canRepeat() {
    return sinks.stream().allMatch(sink -> sink.byKey() || sink.overwrites())
        && written.stream().noneMatch(target -> reads(target.table()));
  }

  /** The server may ignore letter case. If it does not, an INSERT is at worst not repeated. */
  public boolean reads(TableName table) {
    return read.stream().map(TableName::toString).anyMatch(table.toString()::equalsIgnoreCase);
  }

  /** Whether every sink that keeps its rows is an exactly-once sink to MySQL. */
  public boolean canRebuild() {
    return sinks.stream()
        .filter(Delivery::storesRows)
        .allMatch(sink -> sink.isInMySql() && sink.exactlyOnce());
  }

  /** Whether any sink keeps its rows, which print and blackhole do not. */
  public boolean storesRows() {
    return sinks.stream().anyMatch(Delivery::storesRows);
  }

  /**
   * Whether all rows can be committed together. The INSERTs of a statement set cannot share a
   * transaction, and if each kept its own open, they could wait for each other's locks for ever.
   */
  public boolean fitsOneTransaction() {
    return sinks.size() == 1 && sinks.get(0).exactlyOnce() && writesOnlyInnoDb;
  }

  /** Whether every sink is an INSERT OVERWRITE, which writes all of its rows or none. */
  public boolean overwrites() {
    return !sinks.isEmpty() && sinks.stream().allMatch(Delivery::overwrites);
  }

  public boolean overwrites(TableName table) {
    return overwritten.contains(table);
  }

  public boolean hasSourcesOf(Usage other) {
    return sources.equals(other.sources);
  }
}
