package dev.flinkmysql.sql.operators;

import dev.flinkmysql.common.Fatal;
import dev.flinkmysql.common.Progress;
import dev.flinkmysql.common.kafka.BadMessageHandler;
import dev.flinkmysql.common.kafka.Message;
import dev.flinkmysql.common.kafka.RecordDecoder;
import dev.flinkmysql.common.launch.FailureText;
import dev.flinkmysql.common.launch.Outage;
import dev.flinkmysql.common.write.RowLetters;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.runtime.execution.CancelTaskException;
import org.apache.flink.streaming.runtime.tasks.ExceptionInChainedOperatorException;
import org.apache.flink.table.api.TableRuntimeException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.RowType.RowField;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.StateMigrationException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a failure of one operator leads to. A restart cures an outage, but it reads the same
 * input again. So a failure that repeats at the same input is a stop, and so is one that can only
 * come from a value. The stop names the failure by an id, with which the user can turn the rows
 * that fail in this way into dead letters.
 */
@Internal
public final class Failures implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The start of the column {@code writer}, in the dead letter of a row that has failed. */
  public static final String WRITER = "failing on the way to ";

  /** Follows the statement's place in a stop. */
  public static final String IN_STATEMENT = ": The statement's ";

  /** In place of an input's number, for a left and a right row that are joined into one. */
  static final int BOTH_INPUTS = 2;

  private static final int TRIES_OF_ONE_INPUT = 3;

  /** A row may differ in each attempt, for example by a column with the current time. */
  private static final int TRIES_OF_ANY_INPUT = 10;

  private static final Duration REMEMBERED = Duration.ofMinutes(10);
  private static final int LONGEST_ROW = 300;

  private record Seen(String failure, String input, Instant time) {}

  /** A restart replaces the operator, but usually not its process. */
  private static final List<Seen> SEEN = new ArrayList<>();

  /**
   * What the user has chosen for one statement.
   *
   * @param place the statement's file and line
   * @param skipped the ids of the failures whose rows become dead letters
   * @param letters null if the statement cannot keep any
   */
  public record Policy(String place, Set<String> skipped, @Nullable BadMessageHandler letters)
      implements Serializable {}

  private final Policy policy;
  private final String kind;
  private final String operatorId;
  private final List<RowType> inputs;
  private final boolean canSkip;
  private final boolean followsMessage;

  @SuppressWarnings("NullAway.Init")
  private transient RuntimeContext context;

  /** It is null until the first letter, so that an operator without any opens no connection. */
  private transient @Nullable BadMessageHandler letters;

  /** Many lookups can fail at once, and count as one attempt. */
  private transient boolean hasFailed;

  Failures(Policy policy, Operator operator) {
    this.policy = policy;
    kind = operator.kind();
    operatorId = Objects.toString(operator.node().getTransformationUID(), kind);
    inputs = operator.inputTypes();
    // An asynchronous step emits older rows while the source hands it a newer message.
    followsMessage = operator.upstream().noneMatch(Operator::isAsynchronous);
    // Any other operator may have changed its state, or fail for a row that it got earlier.
    canSkip =
        operator.is(
            "Calc", "Correlate", "ConstraintEnforcer", "WatermarkAssigner", "Join", "LookupJoin");
  }

  void open(RuntimeContext subtask) {
    context = subtask;
  }

  synchronized void close() {
    if (letters != null) {
      letters.close();
    }
  }

  /** Whether a failure comes from an expression such as a CAST, which would fail again. */
  public static boolean isFaultOfValue(Throwable failure) {
    Throwable root = FailureText.root(failure);
    return root instanceof NumberFormatException
        || root instanceof DateTimeException
        || root instanceof ArithmeticException
        || root instanceof TableRuntimeException;
  }

  /** Whether an accepted edit has changed the types of an operator's state. */
  static boolean hasOtherTypes(Throwable failure) {
    return ExceptionUtils.findThrowable(failure, StateMigrationException.class).isPresent();
  }

  boolean maySkip() {
    return canSkip && !policy.skipped().isEmpty();
  }

  public static boolean isStop(Throwable failure) {
    return ExceptionUtils.findThrowable(failure, Fatal.class).isPresent();
  }

  /**
   * Whether the operator's own work on its input has failed. An outage and a cancellation are not
   * that. The next operator in the chain judges its failures itself, and so does a MySQL connector.
   */
  private static boolean isOwn(Exception failure) {
    return !Outage.caused(failure)
        && FailureText.chain(failure).stream()
            .noneMatch(
                cause ->
                    cause instanceof ExceptionInChainedOperatorException
                        || cause instanceof SQLException
                        || cause instanceof CancelTaskException
                        || cause instanceof InterruptedException);
  }

  /**
   * Returns true if the user has asked to skip this failure. The row's letter is then in MySQL, so
   * that no checkpoint can pass the row before its letter is stored.
   */
  synchronized boolean skips(Exception failure, int input, RowData row) {
    BadMessageHandler home = policy.letters();
    if (home == null || !canSkip || !isOwn(failure) || !policy.skipped().contains(id(failure))) {
      return false;
    }
    if (letters == null) {
      home.open(context.getMetricGroup());
      letters = home;
    }
    home.reject(letter(input, row), reason(failure));
    home.flush();
    return true;
  }

  /** Returns the exception to throw. The row is null if the operator was not processing one. */
  Exception stopOrRestart(Exception failure, int input, @Nullable RowData row) {
    if (!isOwn(failure)) {
      return failure;
    }
    ConsumerRecord<byte[], byte[]> message = message();
    String at =
        message != null
            ? " at the message at " + RecordDecoder.message(message).place()
            : row != null
                ? " at the row " + StringUtils.abbreviate(json(input, row), LONGEST_ROW)
                : "";
    if (!isStop(failure)
        && !isFaultOfValue(failure)
        && !hasOtherTypes(failure)
        && !repeats(failure, at)) {
      return failure;
    }
    return new Fatal(
        "%s%s fails%s: %s%n%s"
            .formatted(
                policy.place() + IN_STATEMENT,
                kind,
                Progress.oneLine(at),
                reason(failure),
                wayOn(failure)),
        failure);
  }

  private boolean repeats(Exception thrown, String input) {
    String failure =
        context.getJobInfo().getJobId()
            + id(thrown)
            + context.getTaskInfo().getIndexOfThisSubtask();
    synchronized (SEEN) {
      if (hasFailed) {
        return false;
      }
      hasFailed = true;
      Instant now = Instant.now();
      SEEN.removeIf(seen -> seen.time().plus(REMEMBERED).isBefore(now));
      SEEN.add(new Seen(failure, input, now));
      List<Seen> alike = SEEN.stream().filter(seen -> seen.failure().equals(failure)).toList();
      return alike.size() >= TRIES_OF_ANY_INPUT
          || alike.stream().filter(seen -> seen.input().equals(input)).count()
              >= TRIES_OF_ONE_INPUT;
    }
  }

  private String wayOn(Exception failure) {
    if (hasOtherTypes(failure)) {
      return "The saved state has other types. Undo the edit, or pass --rebuild.";
    }
    if (policy.letters() == null) {
      return "Guard the expression, for example with TRY_CAST. A stream with totals then needs --accept-edit once.";
    }
    return canSkip
        ? "To go on with the saved state, add --skip-failing %s. Each row that fails in this way then becomes a dead letter."
            .formatted(id(failure))
        : "Correct the function that fails, and run the same command. Or guard the expression, and pass --accept-edit once.";
  }

  /** It stays the same from run to run, and for every row that fails here with this exception. */
  private String id(Exception failure) {
    return digest(operatorId + FailureText.root(failure).getClass().getName())
        .toString()
        .substring(0, 8);
  }

  private static String reason(Exception failure) {
    return Progress.oneLine(
        ExceptionUtils.findThrowable(failure, Fatal.class)
            .map(Fatal::getMessage)
            .orElse(FailureText.root(failure).toString()));
  }

  /** The row's message, or else its values. A restart gives the same letter, which is kept once. */
  private Message letter(int input, RowData row) {
    ConsumerRecord<byte[], byte[]> message = message();
    if (message != null) {
      return RecordDecoder.message(message);
    }
    String values = json(input, row);
    long number = digest(row.getRowKind() + values).getMostSignificantBits() >>> 1;
    return new Message("(failing row)", -1, number, values.getBytes(StandardCharsets.UTF_8));
  }

  private @Nullable ConsumerRecord<byte[], byte[]> message() {
    return followsMessage ? RowOrigin.ofThisThread().message : null;
  }

  private String json(int input, RowData row) {
    RowType type = input == BOTH_INPUTS ? bothInputs() : inputs.get(input);
    DataStructureConverter<Object, Object> converter =
        DataStructureConverters.getConverter(TypeConversions.fromLogicalToDataType(type));
    converter.open(Thread.currentThread().getContextClassLoader());
    Row values = (Row) converter.toExternal(row);
    Object[] fields = new Object[values.getArity()];
    Arrays.setAll(
        fields,
        i ->
            values.getField(i) instanceof Object[] array
                ? Arrays.deepToString(array)
                : values.getField(i));
    return RowLetters.json(type.getFieldNames(), fields);
  }

  private RowType bothInputs() {
    List<RowField> fields = new ArrayList<>();
    for (int side = 0; side < 2; side++) {
      for (RowField field : inputs.get(side).getFields()) {
        fields.add(
            new RowField((side == 0 ? "left." : "right.") + field.getName(), field.getType()));
      }
    }
    return new RowType(fields);
  }

  private static UUID digest(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8));
  }
}
