package dev.flinkmysql.sql.tables;

import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.mysql.MySql;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.sql.operators.BlockingExchange;
import dev.flinkmysql.sql.usage.Usage;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;

/** Gathers the scans of one statement, while Flink plans it, into a {@link Snapshot} per server. */
@Internal
public final class Snapshots {
  /** What the rehearsal has found. At a statement's first scan, Flink does not tell of others. */
  public static final ConfigOption<Boolean> SEVERAL_SCANS =
      ConfigOptions.key("$internal.sql.several-scans").booleanType().defaultValue(false);

  private static final ConfigOption<Boolean> WANTED =
      ConfigOptions.key("sql.one-snapshot").booleanType().defaultValue(true);

  private record Shared(Snapshot snapshot, DataStream<Tuple2<Integer, byte[]>> pages) {}

  private final Usage usage;
  private final List<Snapshot.Part> scans = new ArrayList<>();
  private final Map<String, String> serverOfAddress = new HashMap<>();
  private final Map<String, Shared> byServer = new HashMap<>();

  Snapshots(Usage usage) {
    this.usage = usage;
  }

  /** The scan's rows, or nothing if it is to be a source of its own. */
  Optional<DataStream<RowData>> add(
      Snapshot.Part scan, StreamExecutionEnvironment env, TypeInformation<RowData> type) {
    if (!env.getConfiguration().get(WANTED)) {
      return Optional.empty();
    }
    scans.forEach(earlier -> requireOneAccount(earlier, scan));
    scans.add(scan);
    usage.noteScan();
    if (!env.getConfiguration().get(SEVERAL_SCANS)) {
      return Optional.empty();
    }
    Shared shared = byServer.computeIfAbsent(server(scan.mysql()), server -> share(env));
    return Optional.of(shared.pages().flatMap(shared.snapshot().add(scan), type));
  }

  /**
   * All scans take their rows from one result. Flink needs 16 MB of network memory for each result
   * of a task, so one for each scan would limit a statement to three or four tables.
   */
  private static Shared share(StreamExecutionEnvironment env) {
    Snapshot snapshot = new Snapshot();
    var start = env.fromSequence(1, 1).name("Start").setParallelism(1);
    var pages = start.flatMap(snapshot).name("MySQL snapshot").forceNonParallel();
    return new Shared(snapshot, BlockingExchange.behind(pages));
  }

  private void requireOneAccount(Snapshot.Part one, Snapshot.Part other) {
    if (!one.mysql().identity().equals(other.mysql().identity())
        && server(one.mysql()).equals(server(other.mysql()))) {
      throw new Refusal(
          """
          %s and %s are on one server, but differ in their account or TLS settings, so no one transaction can read both.
          Give both tables the same 'username' and TLS settings. Or read them at different moments, with SET '%s' = 'false';"""
              .formatted(one.fields().table(), other.fields().table(), WANTED.key()));
    }
  }

  /** A server has many addresses, and only it can tell that they are the same. */
  private String server(MySql mysql) {
    return serverOfAddress.computeIfAbsent(
        mysql.address(),
        address ->
            mysql.check(c -> Sql.query(c, "SELECT @@server_uuid", row -> row.getString(1))).get(0));
  }
}
