package dev.flinkmysql.join;

import dev.flinkmysql.join.lookup.AsyncLookup;
import dev.flinkmysql.join.lookup.LookupTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.jspecify.annotations.Nullable;

/** The join with the DataStream API's async I/O. */
final class DataStreamForm extends AsyncLookup<Click, DataStreamForm.User, WideRow> {
  private static final long serialVersionUID = 1L;

  record User(@Nullable Long id, @Nullable String name, @Nullable Integer age) {}

  static DataStream<WideRow> enrich(DataStream<Click> clicks, LookupTable users) {
    return new DataStreamForm(users)
        .applyTo(clicks)
        .returns(WideRow.TYPE)
        .name("lookup")
        .uid("lookup");
  }

  private DataStreamForm(LookupTable users) {
    super(users, List.of("user_name"), List.of("id", "user_name", "age"));
  }

  @Override
  protected List<?> key(Click click) {
    return Collections.singletonList(click.user());
  }

  @Override
  protected User read(ResultSet row) throws SQLException {
    return new User(
        row.getObject(1, Long.class), row.getString(2), row.getObject(3, Integer.class));
  }

  @Override
  protected List<WideRow> join(Click click, List<User> matches) {
    User user = matches.isEmpty() ? new User(null, click.user(), null) : matches.get(0);
    return List.of(
        new WideRow(
            click.origin(), user.id(), click.site(), user.name(), user.age(), click.time()));
  }
}
