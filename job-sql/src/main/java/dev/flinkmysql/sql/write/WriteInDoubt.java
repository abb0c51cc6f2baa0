package dev.flinkmysql.sql.write;

import java.sql.SQLException;

/** A connection broke at a moment when MySQL may or may not have stored the rows. */
public final class WriteInDoubt extends RuntimeException {
  private static final long serialVersionUID = 1L;

  WriteInDoubt(String message, SQLException cause) {
    super(message, cause);
  }
}
