package dev.flinkmysql.periodic.rounds;

import static java.util.stream.Collectors.joining;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.TableName;
import dev.flinkmysql.common.mysql.TargetLocks;
import dev.flinkmysql.periodic.rounds.RoundLog.Failure;
import dev.flinkmysql.periodic.rounds.RoundLog.Writes;
import dev.flinkmysql.periodic.rounds.RoundReader.ChunkDone;
import dev.flinkmysql.periodic.rounds.RoundWork.Reads;
import dev.flinkmysql.periodic.rounds.RoundWork.RoundTables;
import dev.flinkmysql.periodic.rounds.RoundWork.Waiting;
import dev.flinkmysql.periodic.tables.Definitions;
import dev.flinkmysql.periodic.tables.Endpoint;
import dev.flinkmysql.periodic.tables.Endpoints;
import dev.flinkmysql.periodic.tables.TablePair;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * The loop of rounds, as plain blocking code on a thread of its own in the JobManager.
 *
 * <p>With a {@link RoundLog}, the driver sends a round's watermark, and counts the round once the
 * sinks report there that they have committed it.
 *
 * <p>Without a log, the driver counts a round once its rows are emitted, and sends the watermark
 * afterwards. So a checkpoint that does not count the round holds none of its results. A checkpoint
 * that counts the round comes after all its rows, but perhaps before its watermark, so a restore
 * sends that watermark again.
 */
final class RoundDriver {
  private static final long LONGEST_SLEEP_MILLIS = 1_000;

  final Dispatcher dispatcher;
  private final RoundSource<?> config;
  private final RoundStatus status;
  private final Endpoints endpoints;
  private final ChunkPlanner planner;
  private final @Nullable RoundLog log;
  private final @Nullable TargetLocks locks;
  private final RoundWork.TableCheck tableCheck;
  private final Thread thread = new Thread(this::run, "periodic-rounds");
  private volatile Position position;
  private Map<TablePair, Failure> lastFailures = Map.of();

  RoundDriver(RoundSource<?> config, Dispatcher dispatcher, Position start) {
    this.config = config;
    this.dispatcher = dispatcher;
    position = start;
    status = config.status();
    endpoints = Endpoints.of(config.servers, new SimpleCounter());
    planner = new ChunkPlanner(endpoints.source(), config.schedule);
    log = config.log;
    locks =
        log == null ? null : TargetLocks.whileRunning(config.servers.target().utc(), log.anchor());
    tableCheck = config.work.tableCheck(endpoints, locks, log);
  }

  void start() {
    thread.start();
  }

  /** What a checkpoint stores. */
  Position position() {
    return position;
  }

  void close() {
    dispatcher.close();
    thread.interrupt();
    endpoints.close();
    if (locks != null) {
      locks.close();
    }
  }

  private void run() {
    try {
      moveTo(position);
      for (long left = config.schedule.rounds() - position.roundsDone(); left > 0; left--) {
        long start = System.nanoTime();
        runRound(/* last= */ left == 1);
        if (left > 1) {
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

  /** Makes attempts until no table was altered during one, and publishes that attempt. */
  private void runRound(boolean last) throws InterruptedException {
    long start = System.nanoTime();
    Reads reads = Reads.NONE;
    Writes writes = Writes.NONE;
    Attempt attempt = null;
    do {
      attempt = new Attempt(/* recheckAll= */ attempt != null);
      attempt.run();
      reads = attempt.reads.values().stream().reduce(reads, Reads::plus);
      writes = writes.plus(attempt.writes);
    } while (needsAnotherAttempt(attempt.failures));

    List<Waiting> waiting = attempt.publish();
    status.roundEnded(position.round(), reads, log == null ? null : writes, start, waiting);
    if (last && !waiting.isEmpty()) {
      throw new Fatal(
          waiting.stream()
              .map(table -> "\n" + table.target() + " waits. " + table.reason())
              .collect(
                  joining("", "The last round left tables out. All others are up to date.", "")));
    }
    long wholeAttempt = waiting.isEmpty() ? position.attempt() : position.watermark();
    moveTo(position.nextRound(log == null ? wholeAttempt : 0));
  }

  private void moveTo(Position next) {
    position = next;
    if (next.watermark() != 0) {
      dispatcher.sendWatermark(next.watermark());
    }
  }

  /**
   * A first failure most often means that a table was altered during the attempt. If the same
   * definitions fail twice in a row, the cause is something else: the table waits, or the job
   * stops.
   */
  private boolean needsAnotherAttempt(Map<TablePair, Failure> failures) {
    boolean again = false;
    for (Map.Entry<TablePair, Failure> failure : failures.entrySet()) {
      Failure now = failure.getValue();
      Failure before = lastFailures.get(failure.getKey());
      if (before != null && before.fatal() && now.fatal()) {
        throw new Fatal(now.reason());
      }
      again |= before == null || now.fatal();
    }
    lastFailures = failures;
    return again;
  }

  /** One try at a round. Its number is the timestamp of its records. */
  private final class Attempt {
    private final Map<TableName, Reads> reads = new HashMap<>();
    private final Map<TablePair, Failure> failures = new HashMap<>();
    private final RoundTables tables;
    private final List<TableName> targets;
    private final long number;
    private final long start = System.nanoTime();
    private Writes writes = Writes.NONE;
    private long chunksSent;
    private long rowsDone;

    Attempt(boolean recheckAll) {
      tables = tableCheck.run(recheckAll);
      targets = tables.ready().stream().map(pair -> pair.target().name()).toList();
      show(tables.waiting());
      number =
          log == null
              ? Math.max(position.attempt() + 1, System.currentTimeMillis())
              : inLog(c -> log.begin(c, targets, Duration.ofNanos(System.nanoTime() - start)));
      // A checkpoint with rows of this attempt also stores its number, so no restore uses it again.
      position = position.withAttempt(number);
    }

    void run() throws InterruptedException {
      read();
      // To an analysis, the watermark says that its only table was read to the end.
      if (log != null && failures.size() < targets.size()) {
        dispatcher.sendWatermark(number);
        for (long pause = 1; !inLog(c -> log.allWritersDone(c, number)); pause++) {
          Thread.sleep(Math.min(pause, LONGEST_SLEEP_MILLIS));
        }
      }
      if (log != null) {
        writes = inLog(c -> log.collect(c, number, tables.ready(), failures::putIfAbsent));
      }
      failures.keySet().forEach(planner::forget);
    }

    /** Records the attempt as the round of all tables that did not fail, and returns the others. */
    List<Waiting> publish() {
      List<Waiting> waiting = new ArrayList<>(tables.waiting());
      Map<TableName, Long> rowsRead = new HashMap<>();
      for (TablePair pair : tables.ready()) {
        TableName target = pair.target().name();
        Failure failure = failures.get(pair);
        if (failure == null) {
          rowsRead.put(target, reads.getOrDefault(target, Reads.NONE).read());
        } else {
          String source = config.servers.identify(pair.source().name());
          waiting.add(new Waiting(target, source, failure.reason()));
        }
      }
      if (log != null) {
        inLog(c -> log.finish(c, config.servers.target(), number, position.round(), rowsRead));
      }
      show(waiting);
      return waiting;
    }

    private void read() throws InterruptedException {
      planner.beginAttempt(tables.ready());
      List<TableName> whole =
          tables.ready().stream()
              .filter(pair -> pair.source().key() != null && planner.coversEveryRow(pair))
              .map(pair -> pair.source().name())
              .toList();
      RowMeter meter =
          new RowMeter(
              "reading", () -> endpoints.source().call(c -> Definitions.estimateRows(c, whole)));
      Runnable whileWaiting =
          () -> {
            keepLocksAlive();
            if (rowsDone > 0) {
              meter.show(rowsDone);
            }
          };
      for (TablePair pair : tables.ready()) {
        boolean metered = planner.coversEveryRow(pair);
        try {
          planner.plan(
              pair,
              (range, changedSince, rows) -> {
                // A table that has failed may have been replaced, so its target must keep its rows.
                Failure failure = failures.get(pair);
                if (failure != null) {
                  throw new Fatal(failure.reason());
                }
                dispatcher.assign(
                    new Chunk(number, chunksSent++, pair, range, changedSince),
                    report -> chunkDone(pair, report, metered ? rows : 0),
                    whileWaiting);
              });
        } catch (Fatal e) {
          failures.putIfAbsent(pair, new Failure(String.valueOf(e.getMessage()), true));
        }
      }
      dispatcher.awaitAllBut(0, whileWaiting);
    }

    private void chunkDone(TablePair pair, ChunkDone report, long rows) {
      rowsDone += rows;
      reads.merge(pair.target().name(), report.reads(), Reads::plus);
      if (report.failure() != null) {
        failures.putIfAbsent(pair, new Failure(report.failure(), true));
      }
    }

    /** Tells the user which tables wait, and how far the targets lag behind. */
    private void show(List<Waiting> waiting) {
      waiting.forEach(status::waits);
      if (log == null || locks == null) {
        return;
      }
      for (Waiting table : waiting) {
        // If another job writes to the target, its row in the bookkeeping table is that job's too.
        if (locks.tryTake(table.target())) {
          inLog(c -> log.showWaiting(c, table.target(), table.source(), table.reason()));
        }
      }
      List<TableName> all =
          Stream.concat(targets.stream(), waiting.stream().map(Waiting::target)).toList();
      inLog(c -> log.lagMillis(c, all)).ifPresent(status::lag);
    }
  }

  /** Works on the bookkeeping table, in the session that holds the targets' locks. */
  private <R> R inLog(FunctionWithException<Connection, R, SQLException> work) {
    return Endpoint.under(Objects.requireNonNull(locks)).call(work);
  }

  private void keepLocksAlive() {
    if (locks != null) {
      locks.keepAlive();
    }
  }

  private void sleepUntil(long nanoTime) throws InterruptedException {
    for (long left; (left = nanoTime - System.nanoTime()) > 0; ) {
      Thread.sleep(Math.min(left / 1_000_000 + 1, LONGEST_SLEEP_MILLIS));
      keepLocksAlive();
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
