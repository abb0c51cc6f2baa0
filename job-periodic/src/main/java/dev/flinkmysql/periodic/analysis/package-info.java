/** Reads a whole table each round, and the Sink that replaces a result table at once. */
@NullMarked
package dev.flinkmysql.periodic.analysis;

import org.jspecify.annotations.NullMarked;
