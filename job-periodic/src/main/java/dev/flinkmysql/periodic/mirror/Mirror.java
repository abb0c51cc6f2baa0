package dev.flinkmysql.periodic.mirror;

import static dev.flinkmysql.periodic.PeriodicOptions.CURSOR_COLUMN;
import static dev.flinkmysql.periodic.PeriodicOptions.FOREIGN_ROWS;
import static dev.flinkmysql.periodic.PeriodicOptions.SOURCE_TABLE;
import static dev.flinkmysql.periodic.PeriodicOptions.TARGET_TABLE;

import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Privilege;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.PeriodicOptions;
import dev.flinkmysql.periodic.keys.TableKey;
import dev.flinkmysql.periodic.ledger.ForeignRows;
import dev.flinkmysql.periodic.ledger.Ledger;
import dev.flinkmysql.periodic.ledger.Ownership;
import dev.flinkmysql.periodic.ledger.Servers;
import dev.flinkmysql.periodic.rounds.RoundSource;
import dev.flinkmysql.periodic.rounds.Schedule;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.ReadableConfig;
import org.jspecify.annotations.Nullable;

/** The two ends of a mirror whose tables have been checked, and created where they were missing. */
public record Mirror(RoundSource<Changes> differences, Sink<Changes> sink) {

  /** A checked source table, and where it goes. */
  private record Pair(
      Table source,
      String sourceId,
      TableKey key,
      @Nullable Column cursor,
      TableName target,
      String definition) {}

  public static Mirror prepare(Options options, ReadableConfig flink) {
    MySql source = PeriodicOptions.source(options);
    MySql target = PeriodicOptions.target(options);
    Schedule schedule = PeriodicOptions.schedule(options);
    String names = options.get(SOURCE_TABLE);
    ForeignRows choice = options.get(FOREIGN_ROWS);

    List<Pair> pairs =
        source.check(c -> checkSources(c, sourceNames(c, names, source), target, options));
    Ledger ledger = new Ledger(pairs.stream().map(Pair::target).toList());
    List<MirroredTable> tables =
        target.check(c -> claimTargets(c, pairs, Ownership.open(c, ledger, choice, flink)));

    Progress.say(
        "Mirroring %s from %s to %s"
            .formatted(
                pairs.size() == 1 ? pairs.get(0).source().name().name() : pairs.size() + " tables",
                source,
                pairs.size() == 1 ? pairs.get(0).target().name() + " in " + target : target));
    MirrorWork work = new MirrorWork(tables, choice != ForeignRows.KEEP);
    return new Mirror(
        new RoundSource<>(source, target, ledger, schedule, work, Changes.class),
        new MirrorSink(target, ledger, tables));
  }

  private static List<TableName> sourceNames(Connection connection, String names, MySql source)
      throws SQLException {
    List<TableName> tables =
        names.equals("*")
            ? Table.names(connection, source.database()).stream()
                .filter(table -> !table.name().equals(Ledger.TABLE))
                .toList()
            : Arrays.stream(names.split(","))
                .filter(name -> !name.isBlank())
                .map(name -> TableName.parse(name, source.database()))
                .distinct()
                .toList();
    if (tables.isEmpty()) {
      throw new Refusal(
          "source.table matches no table that the account may see in " + source + ".");
    }
    return tables;
  }

  private static List<Pair> checkSources(
      Connection connection, List<TableName> names, MySql target, Options options)
      throws SQLException {
    Optional<TableName> onlyTarget =
        options.find(TARGET_TABLE).map(name -> TableName.parse(name, target.database()));
    List<Pair> pairs = new ArrayList<>();
    for (TableName name : names) {
      Table table = Table.require(connection, name);
      Privilege.require(connection, table, Privilege.SELECT);
      TableKey key = TableKey.require(table);
      pairs.add(
          new Pair(
              table,
              Servers.identify(connection, name),
              key,
              cursor(table, options.find(CURSOR_COLUMN)),
              onlyTarget.orElse(new TableName(target.database(), name.name())),
              TargetSchema.like(connection, table, key)));
    }
    List<TableName> targets = pairs.stream().map(Pair::target).distinct().toList();
    if (targets.size() < pairs.size()) {
      throw new Refusal(
          "Several source tables would share one target. Leave out target.table, and name"
              + " another database in target.url: each table keeps its name there.");
    }
    if (options.find(CURSOR_COLUMN).isPresent()
        && pairs.stream().allMatch(p -> p.cursor() == null)) {
      throw new Refusal(
          "No source table has the cursor.column " + options.get(CURSOR_COLUMN) + ".");
    }
    Servers.refuseWritingToSources(connection, names, target, targets);
    return pairs;
  }

  private static @Nullable Column cursor(Table table, Optional<String> chosen) {
    if (chosen.isEmpty()) {
      return table.columns().stream()
          .filter(c -> c.extra().contains("on update current_timestamp") && leadsAnIndex(table, c))
          .findFirst()
          .orElse(null);
    }
    Column column = table.column(chosen.get()).orElse(null);
    if (column != null && !column.dataType().matches("timestamp|datetime")) {
      throw new Refusal(
          "cursor.column must be a TIMESTAMP or DATETIME, and %s of %s is %s."
              .formatted(column.sql(), table.name(), column.columnType()));
    }
    if (column != null && !leadsAnIndex(table, column)) {
      throw new Refusal(
          "cursor.column needs an index. Run:%n  ALTER TABLE %s ADD KEY (%s);"
              .formatted(table.name().sql(), Sql.quote(column.name())));
    }
    return column;
  }

  private static boolean leadsAnIndex(Table table, Column column) {
    return table.indexes().stream()
        .anyMatch(index -> index.visible() && index.columns().get(0).equals(column.name()));
  }

  /** Checks every target before it creates or claims any. */
  private static List<MirroredTable> claimTargets(
      Connection connection, List<Pair> pairs, Ownership ownership) throws SQLException {
    for (Pair pair : pairs) {
      Optional<Table> existing = Table.find(connection, pair.target());
      if (existing.isPresent()) {
        TargetSchema.check(pair.source(), pair.key(), existing.get());
        ownership.check(existing.get(), pair.sourceId());
      }
    }
    List<MirroredTable> tables = new ArrayList<>();
    for (Pair pair : pairs) {
      Table target = ownership.claim(pair.target(), pair.definition(), pair.sourceId());
      TargetSchema.check(pair.source(), pair.key(), target);
      tables.add(new MirroredTable(pair.source(), target, pair.key(), pair.cursor()));
    }
    return tables;
  }
}
