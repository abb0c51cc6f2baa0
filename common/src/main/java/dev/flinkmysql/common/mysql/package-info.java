/** MySQL connections that do not change values, and what a job needs to know of a table. */
@NullMarked
package dev.flinkmysql.common.mysql;

import org.jspecify.annotations.NullMarked;
