package dev.flinkmysql.twopc.sink;

/** How many records became rows or changes, and how many dead letters. */
record RowCounts(long rows, long deadLetters) {
  static final RowCounts ZERO = new RowCounts(0, 0);

  RowCounts plus(RowCounts more) {
    return new RowCounts(rows + more.rows, deadLetters + more.deadLetters);
  }

  long records() {
    return rows + deadLetters;
  }
}
