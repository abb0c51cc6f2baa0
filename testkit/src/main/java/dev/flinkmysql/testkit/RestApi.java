package dev.flinkmysql.testkit;

import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.net.URLConnection;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** Reads a JobManager's REST API. */
record RestApi(int port) {
  private static final ObjectMapper JSON = new ObjectMapper();

  JsonNode get(String path) {
    return Unchecked.call(
        () -> {
          URLConnection connection =
              URI.create("http://" + Host.LOOPBACK + ":" + port + path)
                  .toURL()
                  .openConnection(Proxy.NO_PROXY);
          connection.setReadTimeout((int) Await.TIMEOUT.toMillis());
          try (InputStream in = connection.getInputStream()) {
            return JSON.readTree(in);
          }
        });
  }

  /** The elements of the array at a JSON pointer. */
  Stream<JsonNode> list(String path, String pointer) {
    return StreamSupport.stream(get(path).at(pointer).spliterator(), false);
  }
}
