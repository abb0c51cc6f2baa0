/** Finds where a target differs from its source, and the Sink that puts it right. */
@NullMarked
package dev.flinkmysql.periodic.mirror;

import org.jspecify.annotations.NullMarked;
