/** Rows that reach MySQL unchanged, and dead letters for those that cannot. */
@NullMarked
package dev.flinkmysql.common.rows;

import org.jspecify.annotations.NullMarked;
