package dev.flinkmysql.testkit;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Gives mysqld the keyring that encrypted tables need. No flag can do that: mysqld reads a manifest
 * beside its program, and the keyring reads its settings from the folder of plugins.
 */
final class Keyring {
  private static final String PREPARE =
      """
      set -e
      setting() { "$real" --no-defaults --verbose --help | sed -n "s/^$1  *//p"; }
      prepare() {
        echo '{"components": "file://component_keyring_file"}' > "$1.my"
        echo '{"path": "'"$3"'", "read_only": false}' > "$2/component_keyring_file.cnf"
      }
      """;

  /** The installation is shared, so mysqld is started through a link in the server's folder. */
  private static final String LOCAL =
      """
      real=$(readlink "$0.real") own=$(dirname "$0")/keyring
      mkdir -p "$own"
      ln -sf "$real" "$own/mysqld"
      ln -sf "$(setting plugin-dir)/component_keyring_file.so" "$own"
      prepare "$own/mysqld" "$own" "$own/keys"
      exec "$own/mysqld" "$@" --basedir="$(setting basedir)" --plugin-dir="$own"
      """;

  private static final String IN_CONTAINER =
      """
      real=$(command -v mysqld)
      prepare "$real" "$(setting plugin-dir)" /tmp/keys
      exec docker-entrypoint.sh mysqld "$@"
      """;

  private Keyring() {}

  /** Returns a script in the server's folder that stands in for mysqld. */
  static Path wrap(Path mysqld, Path folder) {
    return Unchecked.call(
        () -> {
          Files.createSymbolicLink(folder.resolve("mysqld.real"), mysqld);
          Path script =
              Files.writeString(folder.resolve("mysqld"), "#!/bin/sh\n" + PREPARE + LOCAL);
          script.toFile().setExecutable(true);
          return script;
        });
  }

  /** Returns the command of a container that runs mysqld with these flags. */
  static List<String> inContainer(List<String> flags) {
    return Stream.concat(Stream.of("sh", "-c", PREPARE + IN_CONTAINER, "sh"), flags.stream())
        .toList();
  }
}
