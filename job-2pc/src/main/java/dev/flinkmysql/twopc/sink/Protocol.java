package dev.flinkmysql.twopc.sink;

/** Where rows wait between the checkpoint's barrier and its completion. */
enum Protocol {
  /** In the target, inside a prepared XA branch. It keeps its locks, so keys must not collide. */
  XA,
  /** In a staging table, from which the committer moves them to the target. */
  WRITE_AHEAD
}
