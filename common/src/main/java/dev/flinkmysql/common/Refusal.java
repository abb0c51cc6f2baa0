package dev.flinkmysql.common;

/**
 * Why a job does not start. The message is all that the user sees, so it names the cause and the
 * statement or option that fixes it. The process ends with status 2.
 */
public final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public Refusal(String message) {
    super(message, null, false, false);
  }
}
