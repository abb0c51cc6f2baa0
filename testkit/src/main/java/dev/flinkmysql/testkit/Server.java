package dev.flinkmysql.testkit;

import java.util.concurrent.Callable;

/** A server's process or container. Its port and data last until it is closed. */
interface Server extends AutoCloseable {
  /** Starts the server and waits until the probe passes. */
  void start(Callable<Boolean> ready);

  /** Ends the server with SIGKILL. */
  void kill();

  /** Shuts the server down in order. */
  void stop();

  @Override
  void close();
}
