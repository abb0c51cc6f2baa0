package dev.flinkmysql.common.launch;

import java.io.File;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Looks after the JVM that bin/run has started, and does nothing in any other.
 *
 * <p>A JVM that has run out of memory can neither restart its job nor handle a signal. So it halts
 * with status 1, and the next run goes on from the last checkpoint. The JVM's own flag,
 * ExitOnOutOfMemoryError, gives status 3, and misses both direct memory and a heap that is almost
 * full.
 */
@Internal
public final class RunProcess {
  private static final int SECONDS_PER_SAMPLE = 5;
  private static final int MOST_BUSY_SAMPLES = 4;
  private static final double BUSY_SHARE = 0.9;

  private static final String OUT_OF_MEMORY =
      """
      Java has run out of memory. Raise the limit that it has reached, and run the same command again.
      For the heap, set JAVA_OPTS=-Xmx2g or more. Other limits are -XX:MaxMetaspaceSize and -XX:MaxDirectMemorySize.
      If the job's keyed state has grown, you can instead add -Dstate.backend.type=rocksdb to the command, which keeps that state on disk.""";

  /** Released at the end, so that even a full heap has room for the last steps. */
  @SuppressWarnings("unused")
  private static byte @Nullable [] reserve;

  /** Null unless bin/run has started this JVM. */
  private static @Nullable TempFolder temp;

  private RunProcess() {}

  static void start() throws IOException {
    String path = System.getProperty("bin.run.tmpdir");
    if (path == null || temp != null) {
      return;
    }
    TempFolder folder = TempFolder.claim(new File(path));
    temp = folder;
    reserve = new byte[4 << 20];
    Runtime.getRuntime().addShutdownHook(new Thread(() -> shutDown(folder)));
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> {
          haltIfOutOfMemory(failure);
          failure.printStackTrace();
        });
    Thread watch = new Thread(RunProcess::watchGarbageCollector, "memory-watch");
    watch.setDaemon(true);
    watch.start();
  }

  /** Shows restarts and failed checkpoints on the console. The latest mask hides the passwords. */
  public static void showFailures(UnaryOperator<String> mask) {
    if (temp != null) {
      FailureConsole.attach(mask);
    }
  }

  /** Ends a run that is done. Flink's idle threads would keep the JVM for up to a second more. */
  @SuppressWarnings("SystemExitOutsideMain")
  public static void exitIfStartedWith(Class<?> main) {
    if (temp != null && System.getProperty("sun.java.command", "").startsWith(main.getName())) {
      System.exit(0);
    }
  }

  static void haltIfOutOfMemory(@Nullable Throwable failure) {
    for (Throwable cause = failure; cause != null && temp != null; cause = cause.getCause()) {
      if (cause instanceof OutOfMemoryError) {
        halt(cause, OUT_OF_MEMORY);
      }
    }
  }

  /** Takes the message in two parts, because there may be no memory to join them. */
  static synchronized void halt(Object cause, String cure) {
    try {
      reserve = null;
      System.err.println(cause);
      System.err.println(cure);
      System.err.close(); // Other threads would bury the message under their own errors.
      if (temp != null) {
        temp.delete();
      }
    } finally {
      Runtime.getRuntime().halt(1);
    }
  }

  private static void shutDown(TempFolder folder) {
    reserve = null;
    if (isFlinkExiting()) {
      halt(
          "Flink has ended the process after a fatal error. The log shows that error. If it does"
              + " not, this is the likely cause:",
          OUT_OF_MEMORY);
    }
    StopOnSignal.awaitStop();
    // The lock keeps the JVM from ending with another status while a thread is in halt().
    synchronized (RunProcess.class) {
      folder.delete();
    }
  }

  /**
   * After an uncaught error in one of its threads, Flink exits with status 239 and prints nothing.
   * Only the stack of the thread that runs the shutdown hooks tells who has asked for the exit.
   */
  private static boolean isFlinkExiting() {
    return Thread.getAllStackTraces().values().stream()
        .map(Arrays::toString)
        .anyMatch(stack -> stack.contains("runHooks") && stack.contains("forceProcessExit"));
  }

  /**
   * With a heap that is almost full, the JVM can collect garbage for hours and throw nothing. One
   * busy sample proves nothing, since the process may have been suspended during a collection.
   */
  private static void watchGarbageCollector() {
    try {
      int busySamples = 0;
      while (busySamples < MOST_BUSY_SAMPLES) {
        long start = System.nanoTime();
        long pausedBefore = pausedNanos();
        TimeUnit.SECONDS.sleep(SECONDS_PER_SAMPLE);
        boolean busy = pausedNanos() - pausedBefore > BUSY_SHARE * (System.nanoTime() - start);
        busySamples = busy ? busySamples + 1 : 0;
      }
      halt("Garbage collection takes almost all of the time.", OUT_OF_MEMORY);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** The "Cycles" of ZGC and Shenandoah run beside the job, and so they are not pauses. */
  private static long pausedNanos() {
    return TimeUnit.MILLISECONDS.toNanos(
        ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(collector -> !collector.getName().endsWith("Cycles"))
            .mapToLong(GarbageCollectorMXBean::getCollectionTime)
            .sum());
  }
}
