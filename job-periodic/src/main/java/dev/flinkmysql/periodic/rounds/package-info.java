/** The Source, which reads tables round after round, and the bookkeeping of its targets. */
@NullMarked
package dev.flinkmysql.periodic.rounds;

import org.jspecify.annotations.NullMarked;
