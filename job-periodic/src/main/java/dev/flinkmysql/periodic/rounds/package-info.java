/** The Source: reads tables round after round, in parallel chunks. */
@NullMarked
package dev.flinkmysql.periodic.rounds;

import org.jspecify.annotations.NullMarked;
