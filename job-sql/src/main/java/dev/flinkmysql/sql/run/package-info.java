/** Plans a script's statements, runs them and reports on them. */
@NullMarked
package dev.flinkmysql.sql.run;

import org.jspecify.annotations.NullMarked;
