package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TimeZone;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

class ChildProcessIT {
  /** Prints its surroundings, then waits for a signal. */
  public static final class Sleeper {
    public static void main(String[] args) throws InterruptedException {
      Runtime.getRuntime().addShutdownHook(new Thread(() -> System.err.println("goodbye")));
      LoggerFactory.getLogger("other").info("noise");
      LoggerFactory.getLogger("progress")
          .info("up {} {} {}", args[0], System.getenv("WHO"), TimeZone.getDefault().getID());
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  /** Starts a child of its own, as a test JVM starts servers. */
  public static final class Parent {
    public static void main(String[] args) throws InterruptedException {
      long child = ChildProcess.command("sleep", "600").start().pid();
      System.out.println("left," + child + "," + Host.newFolder("data"));
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Test
  void passesSurroundingsAndCapturesOutput() {
    try (ChildProcess child =
        ChildProcess.java(Sleeper.class)
            .args("a b")
            .jvmFlags("-Duser.timezone=Asia/Shanghai")
            .env("WHO", "me")
            .start()) {
      child.awaitLine("up");
      child.interrupt();

      assertThat(child.stdout()).isEqualTo("up a b me Asia/Shanghai\n");
      assertThat(child.stderr()).contains("goodbye");
      assertThatThrownBy(() -> child.awaitLine("never"))
          .hasMessageContaining("ended with status 143");
    }
  }

  @Test
  void nothingOutlivesAKilledJvm() {
    try (ChildProcess parent = ChildProcess.java(Parent.class).start()) {
      String[] left = parent.awaitLine("left,").split(",", 3);
      assertThat(Path.of(left[2])).exists();

      ProcessHandle.of(parent.pid()).orElseThrow().destroyForcibly();

      // A dead process that nobody has reaped yet has no command.
      Await.until(
          "the child to die",
          () ->
              ProcessHandle.of(Long.parseLong(left[1])).flatMap(p -> p.info().command()).isEmpty());
      Await.until("the folder to go", () -> !Files.exists(Path.of(left[2])));
    }
  }
}
