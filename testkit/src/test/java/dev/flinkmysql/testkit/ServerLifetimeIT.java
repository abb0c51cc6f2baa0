package dev.flinkmysql.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Tags.SMOKE)
class ServerLifetimeIT {
  /** Starts both servers as a test would, and prints their ports. */
  public static final class Owner {
    public static void main(String[] args) throws InterruptedException {
      int mysql = MySqlServer.shared().port();
      System.out.println("ports:" + mysql + ":" + KafkaServer.shared().port());
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Test
  void noServerOutlivesAKilledJvm() {
    try (ChildProcess owner =
        ChildProcess.java(Owner.class).jvmFlags("-Dtestkit.backend=" + Backend.get()).start()) {
      List<Integer> ports =
          Stream.of(owner.awaitLine("ports:").split(":")).skip(1).map(Integer::valueOf).toList();
      assertThat(ports).hasSize(2).allMatch(ServerLifetimeIT::answers);

      // Not owner.kill(), which would end the servers itself.
      ProcessHandle.of(owner.pid()).orElseThrow().destroyForcibly();

      Await.untilAsserted(() -> assertThat(ports).noneMatch(ServerLifetimeIT::answers));
    }
  }

  private static boolean answers(int port) {
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      return socket.isConnected();
    } catch (ConnectException refused) {
      return false;
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }
}
