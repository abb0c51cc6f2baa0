package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The search for mysqld, on a PATH of scripts that stand for MariaDB and for an installer. */
class LocalMySqlIT {
  /** Prints the server that it would start. */
  public static final class Finder {
    public static void main(String[] args) throws IOException {
      System.out.println("found " + Files.readString(LocalMySql.program()));
    }
  }

  private final Path folder = Host.newFolder("cache");
  private Path bin;

  @BeforeEach
  void makeAPathWithOnlyMariaDb() throws IOException {
    bin = Files.createDirectory(folder.resolve("bin"));
    for (String tool : List.of("sh", "mkdir", "sleep", "rm")) {
      Files.createSymbolicLink(bin.resolve(tool), Host.findProgram(tool).orElseThrow());
    }
    script("mysqld", "echo 'mysqld  Ver 10.11.6-MariaDB'");
  }

  @Test
  void jvmsThatStartTogetherInstallOnceOverWhatAKilledInstallLeft() throws IOException {
    Path remains = folder.resolve("flink-mysql-patterns/mysql-8.4/bin/mysqld");
    Files.createDirectories(remains.getParent());
    Files.writeString(remains, "remains ");
    // The pause keeps the install unfinished while the other JVMs arrive.
    script(
        "micromamba",
        """
        echo install >>"$XDG_CACHE_HOME/calls"
        mkdir -p "$5/bin"
        printf 'a whole' >>"$5/bin/mysqld"; sleep 3; printf ' server' >>"$5/bin/mysqld"
        """);

    List<ChildProcess> jvms = Stream.generate(() -> finder().start()).limit(3).toList();

    for (ChildProcess jvm : jvms) {
      assertThat(jvm.awaitSuccess().stdout()).endsWith("found a whole server\n");
    }
    assertThat(folder.resolve("calls")).hasContent("install");
  }

  @Test
  void withoutAnInstallerOneMessageGivesTheWaysToGetAServer() {
    assertThat(finder().run().stderr())
        .contains("start Docker", "TESTKIT_MYSQLD", "micromamba, mamba or conda");
  }

  private ChildProcess.Builder finder() {
    return ChildProcess.java(Finder.class)
        .env("PATH", bin.toString())
        .env("XDG_CACHE_HOME", folder.toString())
        .env("TESTKIT_MYSQLD", "");
  }

  private void script(String name, String body) throws IOException {
    Path file = Files.writeString(bin.resolve(name), "#!/bin/sh\n" + body);
    assertThat(file.toFile().setExecutable(true)).isTrue();
  }
}
