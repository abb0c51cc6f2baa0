/** Batched, asynchronous lookups in a MySQL table. */
@NullMarked
package dev.flinkmysql.join.lookup;

import org.jspecify.annotations.NullMarked;
