/** What runs around a job's wiring: defaults, resuming, and the exit status. */
@NullMarked
package dev.flinkmysql.common.launch;

import org.jspecify.annotations.NullMarked;
