package dev.flinkmysql.join.lookup;

import java.sql.ResultSet;
import java.sql.SQLException;

/** Makes a value of the current row. Several threads call it at once. */
@FunctionalInterface
public interface RowReader<V> {
  /** The row's columns are those asked for, in that order, counted from 1. */
  V read(ResultSet row) throws SQLException;
}
