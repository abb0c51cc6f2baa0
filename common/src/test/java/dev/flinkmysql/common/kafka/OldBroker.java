package dev.flinkmysql.common.kafka;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.flinkmysql.testkit.KafkaServer;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.kafka.common.protocol.ApiKeys;

/** A proxy that makes the test's broker offer only the requests of Kafka 2.7, which have no ids. */
final class OldBroker implements AutoCloseable {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final ServerSocket listener = new ServerSocket(0, 50, LOOPBACK);
  private final String host;
  private final int brokerPort;

  OldBroker(KafkaServer broker) throws IOException {
    String[] address = broker.bootstrapServers().split(":", -1);
    host = address[0];
    brokerPort = Integer.parseInt(address[1]);
    untilClosed(
        () -> {
          while (true) {
            Socket client = listener.accept();
            Socket server = new Socket(LOOPBACK, brokerPort);
            untilClosed(
                () -> {
                  try (server) {
                    client.getInputStream().transferTo(server.getOutputStream());
                  }
                });
            untilClosed(() -> answer(server, client));
          }
        });
  }

  String address() {
    return host + ":" + listener.getLocalPort();
  }

  private void answer(Socket server, Socket client) throws IOException {
    try (client) {
      DataInputStream in = new DataInputStream(server.getInputStream());
      for (boolean first = true; ; first = false) {
        byte[] response = in.readNBytes(in.readInt());
        if (first) {
          lowerVersions(ByteBuffer.wrap(response));
        }
        // Clients must come back here, and not go to the address that the broker advertises.
        String redirected =
            new String(response, ISO_8859_1)
                .replace(host + bytes(brokerPort), host + bytes(listener.getLocalPort()));
        client.getOutputStream().write((bytes(response.length) + redirected).getBytes(ISO_8859_1));
      }
    }
  }

  /** A connection's first response lists each request's key, lowest version and highest version. */
  private static void lowerVersions(ByteBuffer response) {
    int count = response.get(6) - 1;
    for (int at = 7; at < 7 + 7 * count; at += 7) {
      switch (ApiKeys.forId(response.getShort(at))) {
        case METADATA -> response.putShort(at + 4, (short) 9);
        case FETCH -> response.putShort(at + 4, (short) 12);
        case DESCRIBE_TOPIC_PARTITIONS -> response.putShort(at, Short.MAX_VALUE);
        default -> {}
      }
    }
  }

  private static String bytes(int number) {
    return new String(ByteBuffer.allocate(4).putInt(number).array(), ISO_8859_1);
  }

  private static void untilClosed(ThrowingRunnable<IOException> work) {
    Thread thread =
        new Thread(
            () -> {
              try {
                work.run();
              } catch (IOException closed) {
                // One side has closed its socket, which is how each of these threads ends.
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }
}
