package dev.flinkmysql.common;

/**
 * Why one record cannot be stored faithfully. The record becomes a dead letter; the job goes on.
 */
public final class BadRecord extends Exception {
  private static final long serialVersionUID = 1L;

  public BadRecord(String reason) {
    super(reason, null, false, false);
  }

  public String reason() {
    return String.valueOf(getMessage());
  }
}
