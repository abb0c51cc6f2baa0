package dev.flinkmysql.periodic;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.common.launch.FlinkDefaults;
import dev.flinkmysql.periodic.mirror.Mirror;
import dev.flinkmysql.periodic.mirror.MirrorSink;
import dev.flinkmysql.periodic.mirror.Repair;
import dev.flinkmysql.periodic.options.PeriodicOptions;
import dev.flinkmysql.periodic.rounds.RoundLog;
import dev.flinkmysql.periodic.rounds.RoundSource;
import dev.flinkmysql.periodic.rounds.Schedule;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Keeps tables equal to their sources, with a Source that never ends. In each round:
 *
 * <ol>
 *   <li>the enumerator looks at the tables' definitions, and cuts each table into key ranges;
 *   <li>a reader has both servers checksum a range, and emits only the rows that differ;
 *   <li>the sink upserts and deletes those rows;
 *   <li>a watermark ends the round, and the sink reports it in the bookkeeping table.
 * </ol>
 *
 * <p>Step 2 is the guarantee. It finds a difference whatever caused it: a late commit, a delete, an
 * edit of the target, or a crash of this job. {@code mirror.Reconciler} holds it.
 */
final class MirrorJob {
  private MirrorJob() {}

  static void define(StreamExecutionEnvironment env, Options options) {
    Schedule schedule = PeriodicOptions.schedule(options);
    Mirror mirror = Mirror.of(options);

    // Checkpoints and restarts. A checkpoint holds little more than the number of the round.
    FlinkDefaults.apply(env, FlinkDefaults.recovery());
    // Nothing changes a record once it is emitted, so Flink need not copy it between operators.
    env.getConfig().enableObjectReuse();

    // Checks and creates the targets. A Flink sink cannot send a message to a source, so the sink
    // reports each round in this log.
    RoundLog log = mirror.prepare(env.getConfiguration());

    DataStream<Repair> differences =
        new RoundSource<>(mirror.servers(), schedule, mirror, Repair.class)
            .reportedIn(log)
            .addTo(env);

    // Upserts and deletes by key can be repeated, so after a crash the round simply starts again.
    differences
        .sinkTo(new MirrorSink(mirror.servers(), log, mirror.deletes()))
        .name("repair")
        .uid("mirror-sink");
  }
}
