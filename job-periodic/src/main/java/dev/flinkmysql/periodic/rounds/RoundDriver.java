package dev.flinkmysql.periodic.rounds;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.periodic.access.Endpoint;
import dev.flinkmysql.periodic.access.Endpoints;
import dev.flinkmysql.periodic.bookkeeping.RoundLog;
import dev.flinkmysql.periodic.bookkeeping.RoundLog.Withdrawal;
import dev.flinkmysql.periodic.bookkeeping.RoundLog.Writes;
import dev.flinkmysql.periodic.bookkeeping.TargetLocks;
import dev.flinkmysql.periodic.compare.RowMeter;
import dev.flinkmysql.periodic.rounds.RoundWork.Reads;
import dev.flinkmysql.periodic.rounds.RoundWork.RoundTables;
import dev.flinkmysql.periodic.rounds.RoundWork.Waiting;
import dev.flinkmysql.periodic.schema.Definitions;
import dev.flinkmysql.periodic.schema.TablePair;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.metrics.SimpleCounter;

/** The loop of rounds, as plain blocking code on a thread of its own in the JobManager. */
final class RoundDriver {
  private static final long WAIT_MILLIS = 1_000;

  final Dispatcher dispatcher;
  private final RoundSource<?> config;
  private final RoundStatus status;
  private final RoundLog log;
  private final Endpoints endpoints;
  private final TargetLocks locks;
  private final Endpoint bookkeeping;
  private final RoundWork.Survey survey;
  private final ChunkPlanner planner;
  private final Thread thread = new Thread(this::run, "periodic-rounds");

  /** The tables that left the last attempt. */
  private Map<TablePair, Withdrawal> failed = Map.of();

  private long chunksSent;

  /** By the source's clock, or 0 before this driver's first round, which compares every row. */
  private long lastRoundStart;

  RoundDriver(RoundSource<?> config, Dispatcher dispatcher, RoundStatus status) {
    this.config = config;
    this.dispatcher = dispatcher;
    this.status = status;
    log = config.log;
    endpoints = Endpoints.of(config.servers, new SimpleCounter());
    locks = new TargetLocks(config.servers.target().utc(), log.anchor());
    bookkeeping = locks.session();
    survey = config.work.survey(endpoints, locks, log);
    planner = new ChunkPlanner(endpoints.source(), config.schedule);
  }

  void start() {
    thread.start();
  }

  void close() {
    dispatcher.close();
    thread.interrupt();
    endpoints.close();
    locks.close();
  }

  private void run() {
    try {
      Position position = dispatcher.position();
      while (position.roundsDone() < config.schedule.rounds()) {
        long start = System.nanoTime();
        List<Waiting> waiting = runRound(position);
        position = position.nextRound();
        boolean last = position.roundsDone() == config.schedule.rounds();
        if (last && !waiting.isEmpty()) {
          throw new Fatal(
              waiting.stream()
                  .map(table -> "\n" + table.target() + " waits. " + table.reason())
                  .collect(
                      joining(
                          "", "The last round left tables out. All others are up to date.", "")));
        }
        dispatcher.advanceTo(position);
        if (!last) {
          sleepUntil(start + config.schedule.interval().toNanos());
        }
      }
      dispatcher.finish();
    } catch (RuntimeException e) {
      fail(e);
    } catch (InterruptedException | Error e) {
      fail(new IllegalStateException(e));
    }
  }

  /** Makes attempts until no table has changed under one. Returns the tables that it left out. */
  private List<Waiting> runRound(Position from) throws InterruptedException {
    long start = System.nanoTime();
    Reads reads = Reads.NONE;
    Writes writes = Writes.NONE;
    List<TableName> leftOutBefore =
        failed.keySet().stream().map(pair -> pair.target().name()).toList();
    for (boolean again = false; ; again = true) {
      long surveyed = System.nanoTime();
      RoundTables tables = survey.next(/* afresh= */ again);
      List<Waiting> waiting = new ArrayList<>(tables.waiting());
      List<TableName> targets = tables.ready().stream().map(pair -> pair.target().name()).toList();
      List<TableName> all =
          Stream.concat(targets.stream(), waiting.stream().map(Waiting::target)).toList();
      waiting.forEach(this::showWaiting);
      if (lastRoundStart == 0) {
        showLag(all);
      }

      long attempt = attempt(from, tables.ready(), targets, surveyed);

      writes = writes.plus(bookkeeping.call(c -> log.writes(c, attempt, targets)));
      Map<TableName, Withdrawal> withdrawn =
          bookkeeping.call(c -> log.withdrawn(c, attempt, targets));
      Map<TableName, Long> rowsRead = new LinkedHashMap<>();
      Map<TablePair, Withdrawal> failures = new HashMap<>();
      for (TablePair pair : tables.ready()) {
        TableName target = pair.target().name();
        Reads ofTable = dispatcher.takeReads(target);
        reads = reads.plus(ofTable);
        Withdrawal withdrawal = withdrawn.get(target);
        if (withdrawal == null) {
          rowsRead.put(target, ofTable.read());
        } else {
          failures.put(pair, withdrawal);
          waiting.add(
              new Waiting(
                  target, config.servers.identify(pair.source().name()), withdrawal.reason()));
        }
      }
      planner.keepOnly(
          tables.ready().stream().filter(pair -> !failures.containsKey(pair)).toList());
      if (!deserveAnotherAttempt(failures)) {
        waiting.forEach(this::showWaiting);
        for (TableName target : leftOutBefore) {
          if (rowsRead.containsKey(target)) {
            bookkeeping.call(c -> log.expectNoAlter(c, config.servers.target(), target));
          }
        }
        bookkeeping.call(c -> log.finish(c, attempt, from.round(), rowsRead));
        showLag(all);
        status.roundEnded(from.round(), reads, writes, System.nanoTime() - start, waiting);
        return waiting;
      }
    }
  }

  /**
   * A first failure most often means that a table was altered under the attempt. If the same
   * definitions fail twice in a row, it was something else.
   */
  private boolean deserveAnotherAttempt(Map<TablePair, Withdrawal> failures) {
    boolean again = false;
    for (Map.Entry<TablePair, Withdrawal> failure : failures.entrySet()) {
      Withdrawal now = failure.getValue();
      Withdrawal before = failed.get(failure.getKey());
      if (before != null && before.fatal() && now.fatal()) {
        throw new Fatal(now.reason());
      }
      again |= before == null || now.fatal();
    }
    failed = failures;
    return again;
  }

  /** Sends every chunk, then the watermark, and waits until the sinks have written it all. */
  private long attempt(
      Position from, List<TablePair> tables, List<TableName> targets, long surveyed)
      throws InterruptedException {
    // Only the first round's progress is worth keeping: any restart begins with a whole pass.
    boolean keepsProgress = config.work.resumable() && lastRoundStart == 0;
    int definitions = keepsProgress ? tables.toString().hashCode() : 0;
    boolean resumes =
        keepsProgress
            && from.attempt() != 0
            && from.definitions() == definitions
            && bookkeeping.call(c -> log.isIntact(c, from.attempt(), targets));
    long attempt =
        bookkeeping.call(
            c -> log.begin(c, targets, Duration.ofNanos(System.nanoTime() - surveyed)));
    long startedAt = from.startedAt() > 0 ? from.startedAt() : sourceTime();
    Position begun = from.begin(startedAt, attempt, definitions);
    RowMeter meter = meter(tables);
    dispatcher.begin(attempt);

    for (int i = 0; i < tables.size(); i++) {
      int index = i;
      TablePair pair = tables.get(index);

      boolean metered = planner.coversEveryRow(pair);
      if (resumes && index < from.table()) {
        planner.covered(pair, 0);
        continue;
      }
      try {
        planner.plan(
            pair,
            resumes && index == from.table() ? from.after() : null,
            lastRoundStart,
            (range, changedSince, rows) -> {
              Chunk chunk = new Chunk(attempt, chunksSent++, pair, range, changedSince);
              Position start = keepsProgress ? begun.at(index, range.after()) : begun;
              while (!dispatcher.offer(chunk, start, metered ? rows : 0, WAIT_MILLIS)) {
                whileWaiting(meter);
              }
              whileWaiting(meter);
            });
      } catch (Fatal e) {
        log.withdraw(bookkeeping, attempt, pair, e);
      }
    }
    while (!dispatcher.endRound(WAIT_MILLIS)) {
      whileWaiting(meter);
    }
    for (long pause = 1; !bookkeeping.call(c -> log.allWritersDone(c, attempt)); pause++) {
      Thread.sleep(Math.min(pause, WAIT_MILLIS));
    }
    lastRoundStart = startedAt;
    return attempt;
  }

  private RowMeter meter(List<TablePair> tables) {
    List<TableName> whole =
        tables.stream()
            .filter(pair -> pair.source().key() != null && planner.coversEveryRow(pair))
            .map(pair -> pair.source().name())
            .toList();
    return new RowMeter(
        "reading", () -> endpoints.source().call(c -> Definitions.estimateRows(c, whole)));
  }

  private void whileWaiting(RowMeter meter) {
    locks.keepAlive();
    if (dispatcher.rowsDone() > 0) {
      meter.show(dispatcher.rowsDone());
    }
  }

  private void showWaiting(Waiting table) {
    status.waits(table);
    // The row of another job's target in the bookkeeping table is that job's too.
    if (locks.tryTake(table.target())) {
      bookkeeping.call(c -> log.showWaiting(c, table.target(), table.source(), table.reason()));
    }
  }

  private void showLag(List<TableName> targets) {
    bookkeeping.call(c -> log.lagMillis(c, targets)).ifPresent(status::lag);
  }

  private long sourceTime() {
    return endpoints
        .source()
        .call(c -> Sql.query(c, "SELECT UNIX_TIMESTAMP()", row -> row.getLong(1)))
        .get(0);
  }

  private void sleepUntil(long nanoTime) throws InterruptedException {
    for (long left; (left = nanoTime - System.nanoTime()) > 0; ) {
      Thread.sleep(Math.min(left / 1_000_000 + 1, WAIT_MILLIS));
      locks.keepAlive();
    }
  }

  private void fail(RuntimeException failure) {
    if (!dispatcher.closed()) {
      if (!(failure instanceof Fatal)) {
        Progress.say("The round failed, and will be tried again: " + failure.getMessage());
      }
      dispatcher.fail(failure);
    }
  }
}
