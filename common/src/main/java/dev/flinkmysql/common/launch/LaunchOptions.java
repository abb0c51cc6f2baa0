package dev.flinkmysql.common.launch;

import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The options of an embedded run. A cluster has settings of its own for both. */
public final class LaunchOptions {
  public static final ConfigOption<String> STATE_DIR =
      ConfigOptions.key("state.dir")
          .stringType()
          .defaultValue(".flink-state")
          .withDescription("Where bin/run keeps the checkpoints that it resumes from.");

  public static final ConfigOption<Integer> WEB_PORT =
      ConfigOptions.key("web.port")
          .intType()
          .noDefaultValue()
          .withDescription("A port on 127.0.0.1 where bin/run shows Flink's web UI.");

  private LaunchOptions() {}
}
