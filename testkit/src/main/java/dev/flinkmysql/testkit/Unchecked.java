package dev.flinkmysql.testkit;

import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Spares tests from declaring exceptions that they can only fail with. */
final class Unchecked {
  private Unchecked() {}

  static <T> T call(Callable<T> code) {
    try {
      return code.call();
    } catch (RuntimeException e) {
      throw e;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("Interrupted", e);
    } catch (Exception e) {
      throw new IllegalStateException(e.toString(), e);
    }
  }

  static void run(Action code) {
    call(
        () -> {
          code.run();
          return true;
        });
  }

  static <T> T get(Future<T> future) {
    return call(() -> future.get(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
  }
}
