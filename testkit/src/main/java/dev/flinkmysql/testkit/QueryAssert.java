package dev.flinkmysql.testkit;

import java.util.Collection;
import java.util.List;
import org.assertj.core.api.AbstractAssert;

/**
 * Assertions on the rows of a {@link Query}, in any order. The "eventually" forms wait as {@link
 * Await} does, also for the table to exist and for MySQL to come back.
 */
public final class QueryAssert extends AbstractAssert<QueryAssert, Query> {
  QueryAssert(Query actual) {
    super(actual, QueryAssert.class);
  }

  public QueryAssert hasRows(Row... expected) {
    return hasRows(List.of(expected));
  }

  public QueryAssert hasRows(Collection<Row> expected) {
    RowDifference difference = RowDifference.between(expected, actual.rows());
    if (!difference.isEmpty()) {
      throw failure("Wrong rows from: %s%n%s", actual, difference);
    }
    return this;
  }

  /** The other query may be on another server. */
  public QueryAssert hasSameRowsAs(Query expected) {
    return hasRows(expected.rows());
  }

  public QueryAssert eventuallyHasRows(Row... expected) {
    return eventuallyHasRows(List.of(expected));
  }

  public QueryAssert eventuallyHasRows(Collection<Row> expected) {
    Await.untilAsserted(() -> hasRows(expected));
    return this;
  }

  /** Runs both queries again on each attempt. */
  public QueryAssert eventuallyEquals(Query expected) {
    Await.untilAsserted(() -> hasSameRowsAs(expected));
    return this;
  }
}
