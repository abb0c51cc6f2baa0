package dev.flinkmysql.sql.run;

import dev.flinkmysql.common.launch.FailureText;

/** A statement has failed. The message is for the user, and the causes tell what went wrong. */
final class StepFailed extends Exception {
  private static final long serialVersionUID = 1L;

  StepFailed(String message, Throwable cause) {
    super(message, cause);
  }

  boolean isCausedBy(Class<? extends Throwable> type) {
    return FailureText.chain(this).stream().anyMatch(type::isInstance);
  }
}
