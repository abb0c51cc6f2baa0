/** Strict JSON that keeps every value as it was written. */
@NullMarked
package dev.flinkmysql.common.json;

import org.jspecify.annotations.NullMarked;
