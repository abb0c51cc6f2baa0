package dev.flinkmysql.testkit;

import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.testcontainers.DockerClientFactory;

/** Where the servers run. */
enum Backend {
  CONTAINERS,
  LOCAL;

  private static @Nullable Backend chosen;

  static synchronized Backend get() {
    if (chosen == null) {
      chosen = choose(Host.setting("backend").orElse("auto"));
      System.out.println(
          chosen == CONTAINERS
              ? "[testkit] Servers run in containers."
              : "[testkit] Servers run as local processes.");
    }
    return chosen;
  }

  static Backend choose(String setting) {
    return switch (setting.strip().toLowerCase(Locale.ROOT)) {
      case "containers" -> CONTAINERS;
      case "local" -> LOCAL;
      case "auto" -> DockerClientFactory.instance().isDockerAvailable() ? CONTAINERS : LOCAL;
      default ->
          throw new IllegalArgumentException(
              "testkit.backend must be auto, containers or local, not '" + setting + "'.");
    };
  }
}
