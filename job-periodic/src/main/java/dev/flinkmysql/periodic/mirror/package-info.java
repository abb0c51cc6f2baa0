/** Finds where a target differs from its source. The Sink repairs that, and verify reports it. */
@NullMarked
package dev.flinkmysql.periodic.mirror;

import org.jspecify.annotations.NullMarked;
