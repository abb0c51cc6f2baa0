/** A script as text: its statements, variables and passwords. */
@NullMarked
package dev.flinkmysql.sql.script;

import org.jspecify.annotations.NullMarked;
