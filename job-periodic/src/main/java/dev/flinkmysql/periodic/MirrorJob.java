package dev.flinkmysql.periodic;

import dev.flinkmysql.common.config.Options;
import dev.flinkmysql.periodic.mirror.Mirror;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Keeps tables equal to their sources. What flows is only what differs. */
final class MirrorJob {
  private MirrorJob() {}

  static void define(StreamExecutionEnvironment env, Options options) {
    Mirror mirror = Mirror.prepare(options, env.getConfiguration());

    // Nothing changes a batch once it is emitted, so Flink need not copy it between operators.
    env.getConfig().enableObjectReuse();
    mirror.differences().addTo(env).sinkTo(mirror.sink()).name("repair").uid("mirror-sink");
  }
}
