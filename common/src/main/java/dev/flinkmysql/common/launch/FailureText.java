package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.SerializedThrowable;

/** Turns a chain of exceptions into the few words that a user needs. */
@Internal
public final class FailureText {
  private FailureText() {}

  /** The failure and its causes, each as it was before Flink serialized it. */
  public static List<Throwable> chain(Throwable failure) {
    List<Throwable> chain = new ArrayList<>();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      cause = SerializedThrowable.get(cause, FailureText.class.getClassLoader());
      chain.add(cause);
    }
    return chain;
  }

  public static Throwable root(Throwable failure) {
    List<Throwable> chain = chain(failure);
    return chain.get(chain.size() - 1);
  }

  /** The message of the first Fatal or Refusal among the causes, or else the root cause. */
  static String explain(Throwable failure, UnaryOperator<String> mask) {
    return chain(failure).stream()
        .filter(cause -> cause instanceof Fatal || cause instanceof Refusal)
        .map(cause -> String.valueOf(cause.getMessage()))
        .findFirst()
        .orElseGet(
            () -> mask.apply(wrongSetup(failure).orElse("The job failed: " + root(failure))));
  }

  /** The cause and cure of a failure that lies in how Java was started, which no restart mends. */
  public static Optional<String> wrongSetup(Throwable failure) {
    Throwable root = root(failure);
    String message = String.valueOf(root.getMessage());
    if (root instanceof ClassNotFoundException
        || (root instanceof NoClassDefFoundError && !message.contains(" "))) {
      return Optional.of(
          """
          Java cannot find the class %s. If that name is right, supply the jar that holds it:
          to an embedded run with EXTRA_JARS=FILE.jar, to a cluster in its lib folder, or in a SQL script with ADD JAR."""
              .formatted(message.replace('/', '.')));
    }
    if (root instanceof IncompatibleClassChangeError || root instanceof ClassFormatError) {
      return Optional.of(
          root
              + "\nA jar was built for another version of Java, Flink or a library. Replace it with"
              + " one for the versions that run here.");
    }
    if (root instanceof StackOverflowError) {
      return Optional.of(
          root
              + ": a function calls itself without end, or an expression is nested too deeply."
              + " For the latter, give Java's threads a larger stack, as in JAVA_OPTS=-Xss16m.");
    }
    if (message.matches("Unexpected state handle type.*found: .*Incremental.*")) {
      return Optional.of(
          "RocksDB wrote this checkpoint. Add -Dstate.backend.type=rocksdb to the command. To go"
              + " back to the heap, stop that run with a savepoint first, which Ctrl-C does.");
    }
    return Optional.empty();
  }
}
