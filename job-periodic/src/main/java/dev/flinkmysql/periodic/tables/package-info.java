/**
 * The two servers and their tables: which columns and rows are mirrored, how they are read, and
 * what a target must look like to hold them.
 */
@NullMarked
package dev.flinkmysql.periodic.tables;

import org.jspecify.annotations.NullMarked;
