package dev.flinkmysql.sql.tables;

import java.sql.SQLException;
import org.apache.flink.annotation.Internal;

/** A write failed in such a way that MySQL may or may not have stored the rows. */
@Internal
public final class UnknownWriteOutcome extends RuntimeException {
  private static final long serialVersionUID = 1L;

  UnknownWriteOutcome(String message, SQLException cause) {
    super(message, cause);
  }
}
