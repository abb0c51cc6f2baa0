package dev.flinkmysql.periodic.tables;

import dev.flinkmysql.common.mysql.MySql;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;

/**
 * One thread's sessions. Each connects when it is first used.
 *
 * @param sourceInItsZone for SQL that the user wrote, which means what it does in their own session
 */
@Internal
public record Endpoints(Endpoint source, Endpoint sourceInItsZone, Endpoint target)
    implements AutoCloseable {

  public static Endpoints of(Servers servers, Counter retries) {
    return open(servers, mysql -> Endpoint.of(mysql, retries));
  }

  public static Endpoints beforeStart(Servers servers) {
    return open(servers, Endpoint::beforeStart);
  }

  private static Endpoints open(Servers servers, Function<MySql, Endpoint> endpoint) {
    return new Endpoints(
        endpoint.apply(servers.source().utc()),
        endpoint.apply(servers.source().mysql()),
        endpoint.apply(servers.target().utc()));
  }

  @Override
  public void close() {
    source.close();
    sourceInItsZone.close();
    target.close();
  }
}
