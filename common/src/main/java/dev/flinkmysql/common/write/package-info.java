/** Plain writes: inserting rows, applying changes, and replacing a table. */
@NullMarked
package dev.flinkmysql.common.write;

import org.jspecify.annotations.NullMarked;
