package dev.flinkmysql.common.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flinkmysql.common.Refusal;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BundledConnectorsTest {
  @TempDir Path folder;

  @Test
  void anotherVersionInLibIsRefusedByName() throws IOException {
    try (URLClassLoader lib = jdbcConnector("lib", "3.3.0", ClassLoader.getPlatformClassLoader());
        URLClassLoader job = jdbcConnector("job", "4.1.0", lib)) {
      assertThatThrownBy(() -> BundledConnectors.requireNoOtherVersion(job))
          .isInstanceOf(Refusal.class)
          .hasMessageContainingAll(folder.resolve("lib.jar").toString(), "other version");
    }
  }

  @Test
  void theSameVersionOrNonePasses() throws IOException {
    try (URLClassLoader lib = jdbcConnector("lib", "4.1.0", ClassLoader.getPlatformClassLoader());
        URLClassLoader job = jdbcConnector("job", "4.1.0", lib)) {
      assertThatNoException().isThrownBy(() -> BundledConnectors.requireNoOtherVersion(job));
      assertThatNoException().isThrownBy(() -> BundledConnectors.requireNoOtherVersion(lib));
    }
  }

  private URLClassLoader jdbcConnector(String name, String version, ClassLoader parent)
      throws IOException {
    Path jar = folder.resolve(name + ".jar");
    try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
      out.putNextEntry(new JarEntry("org/apache/flink/connector/jdbc/JdbcConnectionOptions.class"));
      out.putNextEntry(new JarEntry("org/apache/flink/connector/jdbc/Changed.class"));
      out.write(version.getBytes(UTF_8));
    }
    return new URLClassLoader(new URL[] {jar.toUri().toURL()}, parent);
  }
}
