package dev.flinkmysql.common.launch;

import dev.flinkmysql.common.mysql.SqlErrors;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.netty.exception.RemoteTransportException;
import org.apache.flink.runtime.jobmanager.scheduler.NoResourceAvailableException;
import org.apache.flink.runtime.jobmaster.JobMasterException;
import org.apache.flink.runtime.resourcemanager.exceptions.ResourceManagerException;
import org.apache.flink.util.FlinkExpectedException;
import org.apache.kafka.common.errors.RetriableException;

/**
 * The one test of whether a failure is an outage, after which the same work can succeed. It looks
 * at all causes, because Flink and our own refusals wrap the error that MySQL or Kafka gave.
 */
@Internal
public final class Outage {
  /** Which of these is thrown depends on the part of Flink that notices the loss first. */
  private static final List<Class<? extends Exception>> LOST_CONTACT =
      List.of(
          SocketException.class,
          SocketTimeoutException.class,
          UnknownHostException.class,
          TimeoutException.class,
          RemoteTransportException.class,
          JobMasterException.class,
          ResourceManagerException.class,
          FlinkExpectedException.class);

  private Outage() {}

  public static boolean caused(Throwable failure) {
    for (Throwable cause : FailureText.chain(failure)) {
      if ((cause instanceof SQLException e && SqlErrors.needsRestart(e))
          || cause instanceof RetriableException
          || cause instanceof NoResourceAvailableException) {
        return true;
      }
    }
    return lostContact(failure);
  }

  /**
   * Whether a process other than MySQL has stopped answering: the cluster, a TaskManager or a
   * format's schema registry. MySQL's errors have socket errors among their causes too, and only
   * {@link SqlErrors} says what they mean.
   */
  public static boolean lostContact(Throwable failure) {
    List<Throwable> causes = FailureText.chain(failure);
    return causes.stream().noneMatch(SQLException.class::isInstance)
        && LOST_CONTACT.stream().anyMatch(type -> causes.stream().anyMatch(type::isInstance));
  }
}
