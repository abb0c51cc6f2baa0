/** The bookkeeping tables: who owns a target, how fresh it is, and which writes still count. */
@NullMarked
package dev.flinkmysql.periodic.bookkeeping;

import org.jspecify.annotations.NullMarked;
