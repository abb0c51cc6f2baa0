/** A MySQL sink for any record type that commits with Flink's checkpoints. */
@NullMarked
package dev.flinkmysql.twopc.sink;

import org.jspecify.annotations.NullMarked;
