package dev.flinkmysql.testkit;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;
import org.apache.flink.util.IOUtils;

/**
 * A second address for a MySQL server, on a loopback port. Like a real proxy, it can refuse logins
 * with an error of its own, and it can be moved to another server.
 */
public final class MySqlProxy implements AutoCloseable {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final ServerSocket listener = Unchecked.call(() -> new ServerSocket(0, 50, LOOPBACK));
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final AtomicInteger logins = new AtomicInteger();
  private final Duration delay;
  private volatile IntUnaryOperator errorOfLogin = login -> 0;
  private volatile int serverPort;

  public MySqlProxy(MySqlServer server) {
    this(server, Duration.ZERO);
  }

  /** A proxy that makes each round trip this much longer, as a network would. */
  MySqlProxy(MySqlServer server, Duration delay) {
    this.delay = delay;
    serverPort = server.port();
    inBackground(
        listener,
        () -> {
          while (!listener.isClosed()) {
            serve(listener.accept());
          }
        });
  }

  /** {@code host:port}. */
  public String address() {
    return LOOPBACK.getHostAddress() + ":" + listener.getLocalPort();
  }

  public String url(Database db) {
    return "jdbc:mysql://" + address() + "/" + db.name();
  }

  /** Also breaks the open connections. */
  public void moveTo(MySqlServer server) {
    serverPort = server.port();
    IOUtils.closeAllQuietly(sockets);
  }

  /**
   * Numbers the logins from 1 again. The function gives each login its MySQL error number, or 0 to
   * let it through. Connections that are open stay open.
   */
  public void answerLogins(IntUnaryOperator error) {
    logins.set(0);
    errorOfLogin = error;
  }

  /** The number of logins, refused or not, since the last call of {@link #answerLogins}. */
  public int logins() {
    return logins.get();
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(listener);
    IOUtils.closeAllQuietly(sockets);
  }

  private void serve(Socket client) throws IOException {
    int error = errorOfLogin.applyAsInt(logins.incrementAndGet());
    if (error != 0) {
      inBackground(client, () -> client.getOutputStream().write(errorPacket(error)));
      return;
    }
    Socket server = new Socket(LOOPBACK, serverPort);
    forward(client, server, delay);
    forward(server, client, Duration.ZERO);
  }

  /** The length and sequence number, the mark of an error, its number, and its text. */
  private static byte[] errorPacket(int error) {
    byte[] text = "The proxy has no backend".getBytes(US_ASCII);
    return ByteBuffer.allocate(7 + text.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putInt(3 + text.length)
        .put((byte) 0xFF)
        .putShort((short) error)
        .put(text)
        .array();
  }

  private void forward(Socket from, Socket to, Duration delay) throws IOException {
    sockets.add(from);
    to.setTcpNoDelay(true);
    if (delay.isZero()) {
      inBackground(to, () -> from.getInputStream().transferTo(to.getOutputStream()));
      return;
    }
    // One thread reads on while the other waits, so the delay does not limit the bandwidth.
    BlockingQueue<Chunk> underWay = new LinkedBlockingQueue<>();
    inBackground(
        () -> underWay.add(new Chunk(ByteBuffer.allocate(0), 0)),
        () -> {
          byte[] buffer = new byte[1 << 16];
          InputStream in = from.getInputStream();
          for (int length = in.read(buffer); length > 0; length = in.read(buffer)) {
            ByteBuffer bytes = ByteBuffer.wrap(Arrays.copyOf(buffer, length));
            underWay.add(new Chunk(bytes, System.nanoTime() + delay.toNanos()));
          }
        });
    inBackground(
        to,
        () -> {
          for (Chunk next = underWay.take(); next.bytes().hasRemaining(); next = underWay.take()) {
            while (next.due() - System.nanoTime() > 0) {
              LockSupport.parkNanos(next.due() - System.nanoTime());
            }
            to.getOutputStream().write(next.bytes().array());
          }
        });
  }

  /** Bytes, and the time at which they arrive. An empty chunk ends the connection. */
  private record Chunk(ByteBuffer bytes, long due) {}

  private static void inBackground(AutoCloseable closedAfterwards, Action work) {
    Thread thread =
        new Thread(
            () -> {
              try (closedAfterwards) {
                work.run();
              } catch (Exception closed) {
                // One end has gone, and the other goes with it.
              }
            });
    thread.setDaemon(true);
    thread.start();
  }
}
