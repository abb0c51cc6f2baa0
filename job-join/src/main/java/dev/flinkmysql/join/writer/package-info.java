/** Writes rows that carry their own key, so that a replay adds none. */
@NullMarked
package dev.flinkmysql.join.writer;

import org.jspecify.annotations.NullMarked;
