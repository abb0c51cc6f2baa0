package dev.flinkmysql.common.launch;

import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryUsage;
import java.lang.ref.SoftReference;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Ends the JVM of bin/run when it runs out of memory. Such a JVM can neither restart its job nor
 * handle a signal, so it halts, and the next run goes on from the last checkpoint.
 */
final class RunProcess {
  private static final int WATCHED_SECONDS = 20;
  private static final double MOST_TIME_IN_GC = 0.9;

  // These are fields that are made at the start, because there may be no room to make them later.
  private static final String HEAP =
      outOf("heap memory", "-Xmx")
          + " If the job's keyed state has grown, you can instead add"
          + " -Dstate.backend.type=rocksdb to the command, which keeps that state on disk.";
  private static final String METASPACE = outOf("metaspace", "-XX:MaxMetaspaceSize=");
  private static final String[][] OTHER_MEMORY = {
    {"Metaspace", METASPACE},
    {"class space", outOf("class space", "-XX:CompressedClassSpaceSize=")},
    {"irect ", outOf("direct memory", "-XX:MaxDirectMemorySize=")}, // "Direct" or "direct"
    {"native thread", "Java cannot start a thread. Raise the limit on processes, or on memory."}
  };

  private static final List<MemoryPoolMXBean> LIMITED_METASPACE =
      ManagementFactory.getMemoryPoolMXBeans().stream()
          .filter(pool -> pool.getName().equals("Metaspace") && pool.getUsage().getMax() > 0)
          .toList();

  /** Released before the halt, to make room for the last steps. */
  @SuppressWarnings("unused")
  private static byte @Nullable [] reserve;

  /** The JVM clears this before it throws an OutOfMemoryError, wherever that then goes. */
  private static volatile SoftReference<Object> canary = new SoftReference<>(new Object());

  private static @Nullable TempFolder temp;

  private RunProcess() {}

  private static String outOf(String memory, String flag) {
    return ("Java has run out of %s. Raise its limit, as in JAVA_OPTS=%s2g, and run the same"
            + " command again.")
        .formatted(memory, flag);
  }

  /**
   * Returns false, and does nothing, if bin/run has not started this JVM or this has run before.
   */
  static boolean start() throws IOException {
    TempFolder folder = temp == null ? TempFolder.claim() : null;
    if (folder == null) {
      return false;
    }
    temp = folder;
    reserve = new byte[4 << 20];
    Thread main = Thread.currentThread();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> shutDown(main, folder)));
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> {
          haltIfOutOfMemory(failure);
          failure.printStackTrace();
        });
    Thread watch = new Thread(RunProcess::watchCollector, "memory-watch");
    watch.setDaemon(true);
    watch.start();
    return true;
  }

  /** Flink also exits, with a status of its own, after an error that it had no memory to log. */
  private static void shutDown(Thread main, TempFolder folder) {
    if (main.isAlive() && canary.get() == null) {
      halt(heapOrMetaspace());
    }
    StopOnSignal.awaitStop();
    synchronized (RunProcess.class) {
      folder.delete();
    }
  }

  static void haltIfOutOfMemory(@Nullable Throwable failure) {
    for (Throwable cause = failure; cause != null && temp != null; cause = cause.getCause()) {
      if (cause instanceof OutOfMemoryError) {
        for (String[] memory : OTHER_MEMORY) {
          if (String.valueOf(cause.getMessage()).contains(memory[0])) {
            halt(memory[1]);
          }
        }
        halt(HEAP);
      }
    }
  }

  /** Tells which of the two is full, when there is no error that says so. */
  private static String heapOrMetaspace() {
    MemoryUsage usage = LIMITED_METASPACE.isEmpty() ? null : LIMITED_METASPACE.get(0).getUsage();
    return usage != null && usage.getCommitted() > 0.9 * usage.getMax() ? METASPACE : HEAP;
  }

  static synchronized void halt(String message) {
    try {
      reserve = null;
      System.err.println(message);
      System.err.close(); // Other threads would bury the message under their own errors.
      if (temp != null) {
        temp.delete();
      }
    } finally {
      Runtime.getRuntime().halt(1);
    }
  }

  /** With a heap that is nearly full, the JVM can collect garbage for hours and throw nothing. */
  private static void watchCollector() {
    try {
      while (true) {
        long start = System.nanoTime();
        long pausedBefore = pausedNanos();
        // Each sleep ends between two pauses, so one long pause alone cannot end the process.
        for (int i = 0; i < WATCHED_SECONDS; i++) {
          TimeUnit.SECONDS.sleep(1);
        }
        if (pausedNanos() - pausedBefore > MOST_TIME_IN_GC * (System.nanoTime() - start)) {
          halt(heapOrMetaspace());
        }
        canary = new SoftReference<>(new Object());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** The "Cycles" of ZGC and Shenandoah run beside the job, and so they are no pauses. */
  private static long pausedNanos() {
    return TimeUnit.MILLISECONDS.toNanos(
        ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(collector -> !collector.getName().endsWith("Cycles"))
            .mapToLong(GarbageCollectorMXBean::getCollectionTime)
            .sum());
  }
}
