package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.launch.FailureText;
import java.net.SocketException;
import java.sql.SQLException;
import java.util.concurrent.TimeoutException;
import org.apache.flink.runtime.io.network.netty.exception.RemoteTransportException;
import org.apache.flink.runtime.jobmaster.JobMasterException;
import org.apache.flink.runtime.resourcemanager.exceptions.ResourceManagerException;
import org.apache.flink.util.FlinkExpectedException;

/** A statement has failed. The message is for the user, and the causes tell what went wrong. */
final class StepFailed extends Exception {
  private static final long serialVersionUID = 1L;

  StepFailed(String message, Throwable cause) {
    super(message, cause);
  }

  boolean isCausedBy(Class<? extends Throwable> type) {
    return FailureText.chain(this).stream().anyMatch(type::isInstance);
  }

  /**
   * Whether the client has lost the cluster, or the cluster has lost a TaskManager. The exception
   * depends on which part of Flink notices first. A lost MySQL connection has a socket error or a
   * timeout among its causes too, and does not count.
   */
  boolean lostPartOfFlink() {
    return !isCausedBy(SQLException.class)
        && (isCausedBy(SocketException.class)
            || isCausedBy(TimeoutException.class)
            || isCausedBy(RemoteTransportException.class)
            || isCausedBy(JobMasterException.class)
            || isCausedBy(ResourceManagerException.class)
            || isCausedBy(FlinkExpectedException.class));
  }
}
