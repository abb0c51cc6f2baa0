package dev.flinkmysql.periodic.mirror;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.Refusal;
import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.mysql.Column;
import dev.flinkmysql.common.mysql.Key;
import dev.flinkmysql.common.mysql.KeyRange;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.Table;
import dev.flinkmysql.common.mysql.TableKey;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.options.PeriodicOptions;
import dev.flinkmysql.periodic.rounds.RowMeter;
import dev.flinkmysql.periodic.tables.Definitions;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.Selection;
import dev.flinkmysql.periodic.tables.Servers;
import dev.flinkmysql.periodic.tables.SourceTable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.util.ExceptionUtils;

/** {@code bin/run periodic verify}: compares all tables, and then reads the differences again. */
@Internal
public final class Verification {
  private static final int DEFAULT_THREADS = 4;

  private final Servers servers;
  private final int threads;
  private final ExecutorService pool;
  private final BlockingQueue<Endpoints> idle;
  private final Deque<Future<?>> running = new ArrayDeque<>();

  private Verification(Servers servers, int threads) {
    this.servers = servers;
    this.threads = threads;
    pool = Executors.newFixedThreadPool(threads);
    idle = new ArrayBlockingQueue<>(threads);
  }

  /** Prints a report, and throws {@link Fatal} unless all tables are equal. */
  public static void run(Options options, Consumer<String> out) throws InterruptedException {
    if (options.find(PeriodicOptions.ANALYSIS).isPresent()) {
      throw new Refusal("verify compares mirrored tables. Leave out --analysis.");
    }
    int chunkRows = PeriodicOptions.schedule(options).chunkRows();
    Mirror mirror = Mirror.of(options);
    List<String> skipped = new ArrayList<>();
    List<TableVerifier> tables = check(mirror, skipped::add);
    int threads =
        options.flink().getOptional(CoreOptions.DEFAULT_PARALLELISM).orElse(DEFAULT_THREADS);
    new Verification(mirror.servers(), Math.max(1, threads)).compare(tables, chunkRows);

    Stream.concat(tables.stream().flatMap(table -> table.report().stream()), skipped.stream())
        .forEach(line -> out.accept(Progress.oneLine(line)));
    long unequal = skipped.size() + tables.stream().filter(table -> !table.equal()).count();
    if (unequal > 0) {
      throw new Fatal(
          "Not equal: %s of %s tables.".formatted(unequal, tables.size() + skipped.size()));
    }
    out.accept("Equal: %s of %1$s tables.".formatted(tables.size()));
  }

  /** A table that waits for a decision is skipped, because its keys could be excluded values. */
  private static List<TableVerifier> check(Mirror mirror, Consumer<String> skipped) {
    try (Endpoints endpoints = Endpoints.beforeStart(mirror.servers())) {
      Refusal.Causes causes = Refusal.collect();
      Selection.Matches matches = mirror.select(endpoints.source(), causes);
      List<TableName> names = matches.names();
      List<TableName> targetNames = names.stream().map(mirror::targetOf).toList();
      Map<TableName, Table> targets =
          endpoints.target().call(c -> Definitions.read(c, mirror.servers().target(), targetNames));
      // The account need not see the bookkeeping, so every column of a target counts as copied.
      ColumnReview review =
          new ColumnReview(
              mirror,
              endpoints,
              matches,
              name ->
                  Stream.ofNullable(targets.get(name))
                      .flatMap(table -> table.columns().stream().map(Column::name))
                      .toList());
      List<TableVerifier> tables = new ArrayList<>();
      for (Table table : matches.tables()) {
        TableName target = mirror.targetOf(table.name());
        causes.check(
            () -> {
              mirror.requireOwnTarget(table.name(), names);
              SourceTable source =
                  endpoints.sourceInItsZone().call(c -> mirror.selection().apply(c, table));
              TableVerifier verifier =
                  new TableVerifier(
                      new ColumnComparison(source, target, targets.get(target)),
                      mirror.deletes(),
                      review.assumedFor(table));
              endpoints.target().run(verifier::requireSelect);
              List<String> undecided = review.undecided(table.name());
              if (undecided.isEmpty()) {
                tables.add(verifier);
              } else {
                skipped.accept(
                    "%s: NOT equal. It is not compared, because %s may hold excluded values. Run the mirror, which says how to decide."
                        .formatted(target, Sql.quote(undecided)));
              }
            });
      }
      causes.throwIfAny();
      return tables;
    }
  }

  private void compare(List<TableVerifier> tables, int chunkRows) throws InterruptedException {
    List<Endpoints> all =
        Stream.generate(() -> Endpoints.of(servers, new SimpleCounter()))
            .limit(threads + 1)
            .toList();
    Endpoint source = all.get(0).source();
    idle.addAll(all.subList(1, all.size()));
    try {
      List<TableName> names = tables.stream().map(table -> table.source().name()).toList();
      RowMeter meter =
          new RowMeter("verifying", () -> source.call(c -> Definitions.estimateRows(c, names)));
      AtomicLong done = new AtomicLong();
      Runnable progress = () -> meter.show(done.get());
      for (TableVerifier table : tables) {
        TableKey key = table.key();
        Key after = null;
        int ranges = 0;
        do {
          KeyRange rest = KeyRange.above(after);
          after =
              key == null
                  ? null
                  : source
                      .call(c -> key.nth(c, table.source().name().sql(), rest, chunkRows))
                      .orElse(null);
          KeyRange range = new KeyRange(rest.after(), after);
          int number = ranges++;
          submit(
              endpoints -> {
                long rows = table.compare(endpoints, range, number);
                done.addAndGet(range.upTo() == null ? rows : chunkRows);
              },
              progress);
        } while (after != null);
      }
      awaitAllBut(0, progress);

      for (TableVerifier table : tables) {
        submit(endpoints -> table.readAgain(endpoints, 0), progress);
      }
      awaitAllBut(0, progress);
      for (TableVerifier table : tables) {
        table.assumed.forEach(layout -> source.run(layout::requireUnchanged));
      }
    } finally {
      pool.shutdownNow();
      all.forEach(Endpoints::close);
    }
  }

  private void submit(Consumer<Endpoints> work, Runnable progress) throws InterruptedException {
    awaitAllBut(2 * threads, progress);
    running.add(
        pool.submit(
            () -> {
              Endpoints endpoints = idle.remove();
              try {
                work.accept(endpoints);
              } finally {
                idle.add(endpoints);
              }
            }));
  }

  private void awaitAllBut(int some, Runnable progress) throws InterruptedException {
    while (running.size() > some) {
      try {
        running.remove().get();
      } catch (ExecutionException e) {
        ExceptionUtils.rethrow(Objects.requireNonNull(e.getCause()));
      }
      progress.run();
    }
  }
}
