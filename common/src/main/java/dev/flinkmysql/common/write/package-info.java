/** Every write of rows: appends, upserts, changes, dead letters, and replacing a table. */
@NullMarked
package dev.flinkmysql.common.write;

import org.jspecify.annotations.NullMarked;
