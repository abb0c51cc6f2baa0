package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.Fatal;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * The cause of a stop at which Flink's state disagrees with MySQL, and MySQL says where the input
 * goes on. A restart of the tasks would restore the same state, so the job needs a new start
 * without it. An embedded run makes that start by itself.
 */
@Internal
public final class NewStart extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private NewStart(String problem) {
    super(problem, null, false, false);
  }

  public static Fatal withoutState(String problem) {
    return new Fatal(
        problem
            + "\nStart the job without state (flink run without -s). It then goes on from the"
            + " positions in MySQL, with nothing lost or written twice.",
        new NewStart(problem));
  }

  /**
   * Flink's findSerializedThrowable is not used, because it fails at a plain Exception as a cause.
   */
  static Optional<NewStart> in(Throwable failure) {
    return FailureText.chain(failure).stream()
        .filter(NewStart.class::isInstance)
        .map(NewStart.class::cast)
        .findFirst();
  }
}
