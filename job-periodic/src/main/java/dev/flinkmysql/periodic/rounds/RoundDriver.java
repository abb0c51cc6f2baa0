package dev.flinkmysql.periodic.rounds;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.mysql.Session;
import dev.flinkmysql.common.mysql.Sql;
import dev.flinkmysql.periodic.Failures;
import dev.flinkmysql.periodic.ledger.Ledger;
import dev.flinkmysql.periodic.ledger.Ledger.Writes;
import dev.flinkmysql.periodic.ledger.LockedSession;
import dev.flinkmysql.periodic.rounds.RoundWork.Reads;
import java.sql.SQLException;
import java.util.Locale;
import java.util.function.LongConsumer;
import org.apache.flink.metrics.SimpleCounter;

/** The loop of rounds, as plain blocking code on a thread of its own in the JobManager. */
final class RoundDriver {
  private static final long WAIT_MILLIS = 1_000;

  final Dispatcher dispatcher;
  private final RoundSource<?> config;
  private final LongConsumer onFreshAsOf;
  private final Ledger ledger;
  private final Session source;
  private final Session target;
  private final LockedSession bookkeeping;
  private final Planner planner;
  private final Thread thread = new Thread(this::run, "periodic-rounds");
  private long chunksSent;

  RoundDriver(RoundSource<?> config, Dispatcher dispatcher, LongConsumer onFreshAsOf) {
    this.config = config;
    this.dispatcher = dispatcher;
    this.onFreshAsOf = onFreshAsOf;
    this.ledger = config.ledger;
    this.source = new Session(config.source, new SimpleCounter());
    this.target = new Session(config.target, new SimpleCounter());
    this.bookkeeping = new LockedSession(config.target, ledger);
    this.planner = new Planner(source, config.work.scans(), config.schedule);
  }

  void start() {
    thread.start();
  }

  void close() {
    dispatcher.close();
    thread.interrupt();
    source.close();
    target.close();
    bookkeeping.close();
  }

  private void run() {
    try {
      Position position = dispatcher.position();
      while (position.roundsDone() < config.schedule.rounds()) {
        long start = System.nanoTime();
        runRound(position, start);
        position = position.nextRound();
        dispatcher.advanceTo(position);
        if (position.roundsDone() < config.schedule.rounds()) {
          sleepUntil(start + config.schedule.interval().toNanos());
        }
      }
      dispatcher.finish();
    } catch (SQLException e) {
      fail(Failures.of(e, "Planning a round"));
    } catch (RuntimeException e) {
      fail(e);
    } catch (InterruptedException | Error e) {
      fail(new IllegalStateException(e));
    }
  }

  private void runRound(Position from, long startNanos) throws SQLException, InterruptedException {
    long startMillis = System.currentTimeMillis();
    long attempt = bookkeeping.call(ledger::begin);
    config.work.beforeRound(source, target);
    long startedAt = from.startedAt() > 0 ? from.startedAt() : sourceTime();

    // Only the first round's progress is worth keeping: any restart begins with a whole pass.
    boolean keepsProgress = config.work.resumable() && planner.coversEverything();
    planner.plan(
        from.at(startedAt, from.table(), from.after()),
        (table, range, changedSince) -> {
          Chunk chunk = new Chunk(attempt, chunksSent++, table, range, changedSince);
          Position start = keepsProgress ? from.at(startedAt, table, range.after()) : from;
          do {
            bookkeeping.keepAlive();
          } while (!dispatcher.offer(chunk, start, WAIT_MILLIS));
        });
    while (!dispatcher.endRound(WAIT_MILLIS)) {
      bookkeeping.keepAlive();
    }
    for (long pause = 1; !bookkeeping.call(c -> ledger.allWritersDone(c, attempt)); pause++) {
      Thread.sleep(Math.min(pause, WAIT_MILLIS));
    }

    report(attempt, from.round(), startNanos);
    onFreshAsOf.accept(startMillis);
  }

  private void report(long attempt, long round, long startNanos) throws SQLException {
    long[] rowsRead = new long[ledger.targets().size()];
    Reads total = Reads.NONE;
    for (int table = 0; table < rowsRead.length; table++) {
      Reads reads = dispatcher.takeReads(table);
      rowsRead[table] = reads.read();
      total = total.plus(reads);
    }
    Writes writes = bookkeeping.transaction(c -> ledger.finish(c, attempt, round, rowsRead));
    Progress.say(
        String.format(
            Locale.ROOT,
            "round %d: %,d read, %,d written, %,d deleted, %,d checked, %.2f s",
            round,
            total.read(),
            writes.written(),
            writes.deleted(),
            total.checked(),
            (System.nanoTime() - startNanos) / 1e9));
  }

  private long sourceTime() throws SQLException {
    return source.call(c -> Sql.query(c, "SELECT UNIX_TIMESTAMP()", row -> row.getLong(1))).get(0);
  }

  private void sleepUntil(long nanoTime) throws SQLException, InterruptedException {
    for (long left; (left = nanoTime - System.nanoTime()) > 0; ) {
      Thread.sleep(Math.min(left / 1_000_000 + 1, WAIT_MILLIS));
      bookkeeping.keepAlive();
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
