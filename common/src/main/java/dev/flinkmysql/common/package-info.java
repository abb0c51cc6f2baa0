/** How a job speaks to its user: progress lines, refusals and fatal errors. */
@NullMarked
package dev.flinkmysql.common;

import org.jspecify.annotations.NullMarked;
