package dev.flinkmysql.common.launch;

import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The options of an embedded run. A cluster has settings of its own for these. */
public final class LaunchOptions {
  public static final ConfigOption<String> STATE_DIR =
      ConfigOptions.key("state.dir")
          .stringType()
          .defaultValue(".flink-state")
          .withDescription(
              "The folder where an embedded run keeps the checkpoints that it resumes from.");

  public static final ConfigOption<Integer> WEB_PORT =
      ConfigOptions.key("web.port")
          .intType()
          .noDefaultValue()
          .withDescription("A port on 127.0.0.1 where an embedded run shows Flink's web UI.");

  public static final ConfigOption<Integer> METRICS_PORT =
      ConfigOptions.key("metrics.port")
          .intType()
          .noDefaultValue()
          .withDescription(
              "A port where an embedded run serves /metrics for Prometheus, such as 9249.");

  public static final ConfigOption<String> METRICS_HOST =
      ConfigOptions.key("metrics.host")
          .stringType()
          .defaultValue("127.0.0.1")
          .withDescription("The address that metrics.port listens on.");

  public static final List<ConfigOption<?>> ALL =
      List.of(STATE_DIR, WEB_PORT, METRICS_PORT, METRICS_HOST);

  private LaunchOptions() {}
}
